/* The net snapshot: its manifests, its summary and its entry in the metadata. */
#include "coordinator/catalog/merge/table.h"

#include "base/text.h"
#include "storage/iceberg/manifest/rewrite.h"

#include <inttypes.h>
#include <strings.h>

#define STREAMED_PROPERTY "weir.streamed"
enum { DEFAULT_MOST_MANIFESTS = 100 };

static const char *operation_of(const struct table_merge *merge)
{
    const struct live_diff *files = &merge->ours.files;
    bool takes_rows = files->removed.data.count + files->added.deletes.count > 0;
    bool brings_rows = files->added.data.count + files->removed.deletes.count > 0;

    if (history_only_compacts(&merge->ours.history) && !merge->restates && !merge->starts_afresh)
        return "replace";
    /* Incremental reads take an append's files whole, with no regard to delete files. */
    if (merge->adds_masked_rows)
        return "overwrite";
    if (!takes_rows && files->removed.deletes.count == 0 && (brings_rows || !merge->restates))
        return "append";
    return takes_rows && !brings_rows ? "delete" : "overwrite";
}

/* Two snapshots would serve streams too, but the state between them would be half a release, which
 * no audit saw. */
enum err merge_check_streams(const struct table_merge *merge, struct error *err)
{
    const struct history *history = &merge->ours.history;
    const char *streamed = merge->releases && merge->target.metadata
                               ? metadata_property(merge->target.metadata, STREAMED_PROPERTY)
                               : NULL;
    bool may_append = history_applies(history, ORIGIN_APPEND) || history->incomplete ||
                      history_applies(history, ORIGIN_FORGOTTEN);

    if (!streamed || strcasecmp(streamed, "false") == 0 || !may_append ||
        merge->ours.files.added.data.count == 0 || text_equal(operation_of(merge), "append"))
        return OK;
    error_format(err, ERR_CONFLICT,
                 "it has the property " STREAMED_PROPERTY ", and streams would miss the appended "
                 "rows, which come in one snapshot with a delete, an overwrite or a compaction");
    return error_set_hint(err, "publish the appends apart from the other changes, or start again");
}

/* The keys of a summary for the members of a tally, in their order. */
typedef const char *const tally_keys[6];

static tally_keys added_keys = {"added-data-files",       "added-records",
                                "added-delete-files",     "added-position-deletes",
                                "added-equality-deletes", "added-files-size"};
static tally_keys removed_keys = {"deleted-data-files",       "deleted-records",
                                  "removed-delete-files",     "removed-position-deletes",
                                  "removed-equality-deletes", "removed-files-size"};
static tally_keys total_keys = {"total-data-files",       "total-records",
                                "total-delete-files",     "total-position-deletes",
                                "total-equality-deletes", "total-files-size"};

static void set_tally(json_t *summary, tally_keys keys, struct tally tally)
{
    const uint64_t values[] = {tally.data_files,       tally.rows,
                               tally.delete_files,     tally.position_deletes,
                               tally.equality_deletes, tally.bytes};

    for (size_t i = 0; i < COUNT_OF(values); i++) {
        if (values[i] > 0 || keys == total_keys)
            json_object_set_new(summary, keys[i], json_sprintf("%" PRIu64, values[i]));
    }
}

/* Whether a key describes the one snapshot that it stands in, as Iceberg's own keys do. */
static bool describes_snapshot(const char *key)
{
    static const char *const prefixes[] = {
        "operation",  "added-",   "deleted-",           "removed-",
        "total-",     "changed-", "partitions.",        "partition-summaries-",
        "manifests-", "entries-", "replace-partitions", "source-snapshot-id",
        "wap.",       "weir.",
    };

    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (text_starts_with(key, prefixes[i]))
            return true;
    }
    return false;
}

/* Not one that only brought the source what the target already has. NULL if there is none. */
static const struct snapshot *newest_own_snapshot(const struct history *history)
{
    VEC_EACH(step, &history->steps) {
        VEC_EACH(origin, &step->origins) {
            if (!step->backwards && origins_find_alike(&history->origins, origin))
                return step->snapshot;
        }
    }
    return NULL;
}

/* Streaming writers keep their checkpoints in the summary, and look for them after a restart. */
static enum err copy_writers_keys(json_t *summary, const struct table_merge *merge,
                                  struct error *err)
{
    const struct snapshot *newest = newest_own_snapshot(&merge->ours.history);
    const char *key;
    json_t *json, *value;

    if (!newest)
        return OK;
    TRY(json_read(&json, merge->arena, newest->text, err));
    json_object_foreach(json_object_get(json, "summary"), key, value) {
        if (!describes_snapshot(key) && json_is_string(value))
            json_object_set(summary, key, value);
    }
    return OK;
}

/* The snapshot is an origin itself if it holds more than the origins that are known. */
static enum err set_origins(json_t *summary, const struct table_merge *merge, struct error *err)
{
    const struct history *history = &merge->ours.history;
    struct origin own = {merge->snapshot_id,
                         merge->starts_afresh ? ORIGIN_NEW_TABLE : ORIGIN_OVERWRITE, 1};
    BUF(text);

    origins_add_text(&text, &history->origins);
    if (text_equal(operation_of(merge), "append") && !merge->starts_afresh)
        own.kind = ORIGIN_APPEND;
    if (merge->starts_afresh || history->incomplete || history->origins.count == 0)
        origins_add_text(&text, &(origin_list){.items = &own, .count = 1});
    own = (struct origin){own.id ^ 1, ORIGIN_FORGOTTEN, 1};
    if (history->incomplete)
        origins_add_text(&text, &(origin_list){.items = &own, .count = 1});
    TRY(buf_check(&text, err));
    json_object_set_new(summary, ORIGINS_PROPERTY, json_string(buf_text(&text)));
    return OK;
}

static enum err make_summary(json_t **summary, const struct table_merge *merge,
                             const struct rewritten *written, struct error *err)
{
    TRY_ALLOC(*summary =
                  json_adopt(merge->arena, json_pack("{ss}", "operation", operation_of(merge))));
    set_tally(*summary, added_keys, tally_of(&merge->ours.files.added));
    set_tally(*summary, removed_keys, tally_of(&merge->ours.files.removed));
    set_tally(*summary, total_keys, written->totals);
    TRY(copy_writers_keys(*summary, merge, err));
    if (merge->impersonates && merge->source.snapshot && merge->source.snapshot->manifest_list)
        json_object_set_new(
            *summary, STAND_IN_PROPERTY,
            json_string(catalog_stand_in_mark(merge->source.snapshot->manifest_list).text));
    return set_origins(*summary, merge, err);
}

static enum err write_text(struct snapshot *snapshot, const struct table_merge *merge,
                           json_t *summary, struct error *err)
{
    json_auto_t *json =
        json_pack("{sI sI ss si sO}", "snapshot-id", (json_int_t)snapshot->id, "timestamp-ms",
                  (json_int_t)snapshot->timestamp_ms, "manifest-list", snapshot->manifest_list,
                  "schema-id", snapshot->schema_id, "summary", summary);
    BUF(text);

    TRY_ALLOC(json);
    if (snapshot->parent_id != NO_SNAPSHOT)
        json_object_set_new(json, "parent-snapshot-id", json_integer(snapshot->parent_id));
    if (merge->format_version >= 2)
        json_object_set_new(json, "sequence-number", json_integer(snapshot->sequence_number));
    if (merge->format_version >= 3) {
        json_object_set_new(json, "first-row-id", json_integer(snapshot->first_row_id));
        json_object_set_new(json, "added-rows", json_integer(snapshot->added_rows));
    }
    TRY(json_write(&text, json, err));
    return buf_finish_slice(&snapshot->text, &text, merge->arena, err);
}

static int64_t most_manifests(const struct metadata_builder *builder)
{
    const char *enabled =
        json_text_at(metadata_pending_properties(builder), "commit.manifest-merge.enabled");
    const char *count =
        json_text_at(metadata_pending_properties(builder), "commit.manifest.min-count-to-merge");
    int64_t most;

    if (enabled && strcasecmp(enabled, "false") == 0)
        return 0;
    return count && text_to_int(&most, count) ? most : DEFAULT_MOST_MANIFESTS;
}

static const char *metadata_folder(const struct table_merge *merge)
{
    const char *custom =
        json_text_at(metadata_pending_properties(merge->builder), "write.metadata.path");
    const char *root = custom ? custom : metadata_pending_location(merge->builder);
    size_t length = strlen(root);

    while (length > 0 && root[length - 1] == '/')
        length--;
    return arena_printf(merge->arena, "%.*s%s", (int)length, root, custom ? "" : "/metadata");
}

static enum err write_manifests(struct rewritten *written, const struct table_merge *merge,
                                const struct snapshot *snapshot, struct error *err)
{
    struct rewrite rewrite = {
        .snapshot = {merge->format_version, snapshot->id, snapshot->parent_id,
                     snapshot->sequence_number, snapshot->first_row_id},
        .folder = metadata_folder(merge),
        .parent = merge->target.files,
        .restates = merge->restates,
        .next_row_id = merge->next_row_id,
        .most_manifests = most_manifests(merge->builder),
    };

    TRY_ALLOC(rewrite.folder &&
              live_files_join(&rewrite.removed, merge->arena, &merge->ours.files.removed));
    VEC_EACH(entry, &merge->entries)
        TRY_ALLOC(VEC_PUSH(merge->arena, &rewrite.entries, entry));
    return manifests_rewrite(written, merge->arena, catalog_manifests(merge->catalog), &rewrite,
                             err);
}

/* Never before its parent, whose writer's clock may have been ahead. */
static int64_t timestamp_of(const struct table_merge *merge)
{
    const struct snapshot *parent = merge->target.snapshot;

    return parent && parent->timestamp_ms >= merge->now_ms && parent->timestamp_ms < INT64_MAX
               ? parent->timestamp_ms + 1
               : merge->now_ms;
}

enum err merge_add_snapshot(struct table_merge *merge, struct error *err)
{
    int64_t first_row_id =
        merge->target.metadata ? merge->target.metadata->counters.next_row_id : 0;
    struct snapshot snapshot = {
        .id = merge->snapshot_id,
        .parent_id = merge->target.snapshot ? merge->target.snapshot->id : NO_SNAPSHOT,
        .sequence_number = merge->sequence_number,
        .timestamp_ms = timestamp_of(merge),
        .first_row_id = merge->format_version >= 3 ? first_row_id : -1,
        .schema_id = merge->schema_id,
        .operation = operation_of(merge),
    };
    struct rewritten written;
    json_t *summary;

    TRY(write_manifests(&written, merge, &snapshot, err));
    snapshot.manifest_list = written.manifest_list;
    snapshot.added_rows = merge->format_version >= 3 ? written.next_row_id - first_row_id : -1;
    TRY(make_summary(&summary, merge, &written, err));
    TRY(write_text(&snapshot, merge, summary, err));
    return metadata_put_snapshot(merge->builder, &snapshot, err);
}
