#include "coordinator/catalog/summary.h"

#include "base/text.h"
#include "coordinator/catalog/state.h"
#include "storage/iceberg/manifest/partition.h"

#include <inttypes.h>

struct comparison {
    struct table_summary *summary;
    struct arena *arena;
    const struct table_metadata *before, *after; /* either may be NULL */
};

PRINTF_LIKE(3, 4) static bool say(text_list *list, struct arena *arena, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    const char *sentence = arena_vprintf(arena, format, args);
    va_end(args);
    return sentence && VEC_PUSH(arena, list, sentence);
}

static enum err compare_field(const struct comparison *of, const struct field *old,
                              const struct field *field, struct error *err)
{
    text_list *said = &of->summary->schema;
    BUF(path);

    field_add_path(&path, field);
    TRY(buf_check(&path, err));
    if (!old) {
        TRY_ALLOC(say(said, of->arena, "added %s: %s", buf_text(&path), field->type.name));
        return OK;
    }
    if (!text_equal(old->name, field->name))
        TRY_ALLOC(say(said, of->arena, "renamed %s to %s", old->name, buf_text(&path)));
    if (!text_equal(old->type.name, field->type.name))
        TRY_ALLOC(say(said, of->arena, "changed %s from %s to %s", buf_text(&path), old->type.name,
                      field->type.name));
    if (old->required != field->required)
        TRY_ALLOC(say(said, of->arena, "made %s %s", buf_text(&path),
                      field->required ? "required" : "optional"));
    return OK;
}

static enum err compare_fields(const struct comparison *of, const struct field *fields,
                               size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        const struct field *old = schema_field(of->before->schema, fields[i].id);

        TRY(compare_field(of, old, &fields[i], err));
        if (old)
            TRY(compare_fields(of, fields[i].type.fields, fields[i].type.field_count, err));
    }
    return OK;
}

static enum err find_dropped(const struct comparison *of, const struct field *fields, size_t count,
                             struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        BUF(path);

        if (schema_field(of->after->schema, fields[i].id)) {
            TRY(find_dropped(of, fields[i].type.fields, fields[i].type.field_count, err));
            continue;
        }
        field_add_path(&path, &fields[i]);
        TRY_ALLOC(!path.failed &&
                  say(&of->summary->schema, of->arena, "dropped %s", buf_text(&path)));
    }
    return OK;
}

static enum err compare_properties(const struct comparison *of, struct error *err)
{
    const char *key;
    json_t *value;

    json_object_foreach(of->after->properties, key, value) {
        if (!json_equal(value, json_object_get(of->before->properties, key)))
            TRY_ALLOC(say(&of->summary->settings, of->arena, "set the property %s", key));
    }
    json_object_foreach(of->before->properties, key, value) {
        if (!json_object_get(of->after->properties, key))
            TRY_ALLOC(say(&of->summary->settings, of->arena, "removed the property %s", key));
    }
    return OK;
}

static bool same_fields(const json_t *a, const json_t *b)
{
    return a == b || json_equal(json_object_get(a, "fields"), json_object_get(b, "fields"));
}

static enum err compare_definitions(const struct comparison *of, struct error *err)
{
    const struct table_metadata *before = of->before, *after = of->after;
    text_list *said = &of->summary->settings;

    if (before->uuid && !text_equal(before->uuid, after->uuid)) {
        TRY_ALLOC(say(said, of->arena, "replaced by another table"));
        return OK;
    }
    TRY(compare_fields(of, after->schema->fields, after->schema->field_count, err));
    TRY(find_dropped(of, before->schema->fields, before->schema->field_count, err));
    if (before->format_version != after->format_version)
        TRY_ALLOC(say(said, of->arena, "changed the format version from %d to %d",
                      before->format_version, after->format_version));
    if (!same_fields(before->spec->json, after->spec->json))
        TRY_ALLOC(say(said, of->arena, "changed the partitioning"));
    if (!same_fields(metadata_sort_order(before, before->sort_order_id),
                     metadata_sort_order(after, after->sort_order_id)))
        TRY_ALLOC(say(said, of->arena, "changed the sort order"));
    return compare_properties(of, err);
}

static enum err name_partitions(text_list *names, struct arena *arena,
                                const struct table_metadata *metadata,
                                const struct live_files *files, struct error *err)
{
    file_list distinct;

    TRY_ALLOC(live_files_join(&distinct, arena, files));
    partition_sort_unique(&distinct);
    VEC_EACH(file, &distinct) {
        BUF(name);

        partition_add_text(&name, *file, metadata_spec(metadata, (*file)->spec_id));
        TRY_ALLOC(!name.failed && (name.size == 0 || say(names, arena, "%s", buf_text(&name))));
    }
    return OK;
}

static enum err compare_files(const struct comparison *of, struct catalog *catalog,
                              struct error *err)
{
    struct table_summary *summary = of->summary;
    struct snapshot_files before, after;
    text_list names = {0};
    struct live_diff diff;
    ARENA(scratch);

    TRY(snapshot_files_of(&before, &scratch, of->before ? of->before->current : NULL, err));
    TRY(snapshot_files_of(&after, &scratch, of->after ? of->after->current : NULL, err));
    TRY(live_files_diff(&diff, &scratch, catalog_manifests(catalog), before, after, err));
    summary->added = tally_of(&diff.added);
    summary->removed = tally_of(&diff.removed);

    TRY(name_partitions(&names, &scratch, of->after, &diff.added, err));
    TRY(name_partitions(&names, &scratch, of->before, &diff.removed, err));
    text_list_sort_unique(&names);
    summary->partition_count = names.count;
    for (size_t i = 0; i < names.count && i < SUMMARY_MAX_PARTITIONS; i++)
        TRY_ALLOC(say(&summary->partitions, of->arena, "%s", names.items[i]));
    return OK;
}

enum err summary_of_change(struct table_summary *summary, struct arena *arena,
                           struct catalog *catalog, const struct content *before,
                           const struct content *after, struct error *err)
{
    struct comparison of = {.summary = summary, .arena = arena};
    ARENA(held);

    *summary = (struct table_summary){0};
    if (before->type == CONTENT_TABLE)
        TRY(catalog_read_table(&of.before, &held, catalog, before, err));
    if (after->type == CONTENT_TABLE)
        TRY(catalog_read_table(&of.after, &held, catalog, after, err));
    if (of.before && of.after)
        TRY(compare_definitions(&of, err));
    return compare_files(&of, catalog, err);
}

static json_t *pair(uint64_t added, uint64_t removed)
{
    return json_pack("{sI sI}", "added", (json_int_t)added, "removed", (json_int_t)removed);
}

json_t *summary_json(const struct table_summary *summary)
{
    const struct tally *added = &summary->added, *removed = &summary->removed;

    return json_pack(
        "{so so so so so so so so s{sI so}}", "rows", pair(added->rows, removed->rows), "files",
        pair(added->data_files, removed->data_files), "bytes", pair(added->bytes, removed->bytes),
        "delete_files", pair(added->delete_files, removed->delete_files), "position_deletes",
        pair(added->position_deletes, removed->position_deletes), "equality_deletes",
        pair(added->equality_deletes, removed->equality_deletes), "schema",
        json_text_array(&summary->schema), "settings", json_text_array(&summary->settings),
        "partitions", "count", (json_int_t)summary->partition_count, "names",
        json_text_array(&summary->partitions));
}

static void add_count(struct buf *out, size_t start, uint64_t records, const char *noun,
                      const char *verb, uint64_t files)
{
    if (files > 0)
        buf_printf(out, "%s%" PRIu64 " %s%s %s in %" PRIu64 " file%s",
                   out->size > start ? "; " : "", records, noun, records == 1 ? "" : "s", verb,
                   files, files == 1 ? "" : "s");
}

static void add_tally(struct buf *out, size_t start, const struct tally *tally, const char *verb)
{
    add_count(out, start, tally->rows, "row", verb, tally->data_files);
    add_count(out, start, tally->position_deletes + tally->equality_deletes, "delete", verb,
              tally->delete_files);
}

void summary_add_text(struct buf *out, const struct table_summary *summary)
{
    size_t start = out->size;

    add_tally(out, start, &summary->added, "added");
    add_tally(out, start, &summary->removed, "removed");
    VEC_EACH(sentence, &summary->schema)
        buf_printf(out, "%s%s", out->size > start ? "; " : "", *sentence);
    VEC_EACH(sentence, &summary->settings)
        buf_printf(out, "%s%s", out->size > start ? "; " : "", *sentence);
    if (out->size == start)
        buf_add_text(out, "no rows or columns");
}
