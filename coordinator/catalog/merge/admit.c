/* Direct writes to a protected branch. The audit sees only the state that a commit ends in, so the
 * commit must not make any other state part of the table's past. */
#include "base/clock.h"
#include "base/name.h"
#include "base/text.h"
#include "coordinator/catalog/merge/items.h"
#include "coordinator/catalog/merge/table.h"

static bool counters_shrink(const struct table_counters *before, const struct table_counters *after)
{
    return after->last_sequence_number < before->last_sequence_number ||
           after->next_row_id < before->next_row_id ||
           after->last_column_id < before->last_column_id ||
           after->last_partition_id < before->last_partition_id;
}

static bool is_logged(const struct table_metadata *table, int64_t id)
{
    VEC_EACH(entry, &table->snapshot_log)
        if (entry->snapshot_id == id)
            return true;
    return false;
}

/* Whether a snapshot keeps its id but not its files. Both lists are usually in the same order. */
static bool redefines_snapshot(const struct table_metadata *before,
                               const struct table_metadata *after)
{
    size_t next = 0;

    VEC_EACH(snapshot, &after->snapshots) {
        bool in_step =
            next < before->snapshots.count && before->snapshots.items[next].id == snapshot->id;
        const struct snapshot *old =
            in_step ? &before->snapshots.items[next] : metadata_snapshot(before, snapshot->id);

        /* A log may outlive a snapshot, and time travel would then find its namesake. */
        if (!old && is_logged(before, snapshot->id))
            return true;
        if (!old)
            continue;
        if (old->manifest_list ? !text_equal(old->manifest_list, snapshot->manifest_list)
                               : !slice_equal(old->text, snapshot->text))
            return true;
        next = (size_t)(old - before->snapshots.items) + 1;
    }
    return false;
}

/* Whether all of the snapshot log, but for entries of the current snapshot, was there before. */
static bool snapshot_log_is_known(const struct table_metadata *before,
                                  const struct table_metadata *after)
{
    size_t next = 0;

    VEC_EACH(entry, &after->snapshot_log) {
        if (after->current && entry->snapshot_id == after->current->id)
            continue;
        while (next < before->snapshot_log.count &&
               before->snapshot_log.items[next].snapshot_id != entry->snapshot_id)
            next++;
        if (next++ >= before->snapshot_log.count)
            return false;
    }
    return true;
}

static bool metadata_log_is_known(const struct table_metadata *before,
                                  const struct table_metadata *after)
{
    size_t next = 0;

    VEC_EACH(entry, &after->metadata_log) {
        while (next < before->metadata_log.count &&
               !text_equal(before->metadata_log.items[next].location, entry->location))
            next++;
        if (next >= before->metadata_log.count && !text_equal(before->file, entry->location))
            return false;
    }
    return true;
}

/* Snapshots that are only staged are let be: nobody reaches them without asking for them. */
static bool brings_history(const struct table_metadata *before, const struct table_metadata *after)
{
    const struct snapshot *parent = after->current ? metadata_parent(after, after->current) : NULL;

    if (!before && !after->current)
        return after->snapshot_log.count + after->metadata_log.count > 0;
    if (!before)
        return after->snapshots.count > 1 || after->metadata_log.count > 0;
    return (parent && !metadata_snapshot(before, parent->id)) ||
           counters_shrink(&before->counters, &after->counters) ||
           redefines_snapshot(before, after) || !snapshot_log_is_known(before, after) ||
           !metadata_log_is_known(before, after);
}

static enum err admit_table(struct merge_notes *notes, struct catalog *catalog, struct draft *draft,
                            const struct item *item, const struct merge_options *options,
                            struct error *err)
{
    struct table_merge merge = {.arena = draft_arena(draft),
                                .catalog = catalog,
                                .now_ms = options->now_us / MILLISECOND_US,
                                .releases = true,
                                .impersonates = !options->reduces_all};
    struct content table = item->base.name ? item->base.content : item->source.content;

    TRY(version_of_table(&merge.source, merge.arena, catalog, &item->source.content, err));
    if (item->base.name)
        TRY(version_of_table(&merge.base, merge.arena, catalog, &item->base.content, err));
    else if (options->keep_history)
        return item_note_history(notes, merge.arena, item->source.name, merge.source.metadata, err);
    if (!options->reduces_all && !brings_history(merge.base.metadata, merge.source.metadata))
        return OK;

    merge.target = merge.base;
    table.id = item->source.content.id;
    table.extra = item->source.content.extra;
    TRY(table_merge_plan(&merge, err));
    TRY(table_merge_write(&table, &merge, err));
    return content_put(draft, item->source.name, &table, err);
}

static enum err admit_item(struct merge_notes *notes, struct catalog *catalog, struct draft *draft,
                           const struct item *item, const struct merge_options *options,
                           struct error *err)
{
    if (slice_equal(item->base.value, item->source.value))
        return OK;
    if (item->source.content.type == CONTENT_VIEW)
        return catalog_check_content(catalog, &item->source.content, err);
    return item->source.content.type == CONTENT_TABLE
               ? admit_table(notes, catalog, draft, item, options, err)
               : OK;
}

enum err catalog_admit(struct merge_notes *notes, struct catalog *catalog, struct draft *draft,
                       const struct merge_options *options, struct error *err)
{
    struct arena *arena = draft_arena(draft);
    item_list items;

    TRY(items_of_changes(&items, catalog, draft, err));
    VEC_EACH(item, &items) {
        if (admit_item(notes, catalog, draft, item, options, err) == OK)
            continue;
        if (err->code != ERR_CONFLICT)
            return error_wrap(err, "%s", name_written(arena, item_name(item)));
        TRY(item_note_conflict(notes, arena, item_name(item), err));
    }
    return OK;
}
