/* The three-way merge of one table: the target's metadata, with the source's changes to definitions
 * and at most one new snapshot, which holds the source's net change in live files.
 *
 * Planning writes nothing. What cannot be proved safe is ERR_CONFLICT, whose message is the cause
 * and whose hint, if any, is a way out. */
#pragma once

#include "coordinator/catalog/merge/origins.h"
#include "coordinator/catalog/state.h"

/* What one side did since the base. */
struct side {
    const char *name; /* "source" or "target" */
    const struct version *version;
    struct manifests *manifests;
    struct live_diff files;
    struct history history;
};

struct table_merge {
    /* Given. With no base, all that both sides hold is new. With no target, the result is the
     * source without its history. */
    struct arena *arena;
    struct catalog *catalog;
    struct version base, source, target;
    int64_t now_ms;
    bool releases;      /* it brings new work to a protected branch */
    bool replaying;     /* it is a cherry-pick or a revert */
    bool target_yields; /* its rows may be given other row ids: it is a work branch */
    bool swapping;      /* the source is another table, which lends only its columns and rows */
    /* The result stands in for an engine's own commit: it takes that commit's snapshot id and refs.
     */
    bool impersonates;

    /* Planned, in this order. */
    struct side ours, theirs;
    struct metadata_builder *builder;
    int format_version;
    const struct schema *schema;
    int32_t schema_id;
    bool starts_afresh; /* no file that was written for the target's table may ever join */

    bool adds_snapshot;
    bool restates;         /* it lists every live file afresh, in the source's order */
    bool adds_masked_rows; /* delete files apply to a data file that it adds */
    int64_t snapshot_id, sequence_number, next_row_id;
    VEC(struct table_file) entries; /* the added files or, if it restates, all */
};

/* The current snapshot of a table whose file is readable and agrees with its value. */
enum err version_of_table(struct version *version, struct arena *arena, struct catalog *catalog,
                          const struct content *table, struct error *err) MUST_CHECK;

enum err table_merge_plan(struct table_merge *merge, struct error *err) MUST_CHECK;
/* Points `table` at the result, or leaves it alone if that is the target as it was. */
enum err table_merge_write(struct content *table, struct table_merge *merge, struct error *err)
    MUST_CHECK;

/* The phases of those two. */
enum err merge_files(struct table_merge *merge, struct error *err) MUST_CHECK;
enum err merge_check_replays(const struct table_merge *merge, struct error *err) MUST_CHECK;
enum err merge_check_new_replay(const struct table_merge *merge, struct error *err) MUST_CHECK;
enum err merge_record_replays(struct table_merge *merge, struct error *err) MUST_CHECK;
enum err merge_check_sides(const struct table_merge *merge, struct error *err) MUST_CHECK;
enum err merge_definitions(struct table_merge *merge, struct error *err) MUST_CHECK;
enum err merge_schemas(struct table_merge *merge, struct error *err) MUST_CHECK;
enum err merge_sequence_numbers(struct table_merge *merge, struct error *err) MUST_CHECK;
enum err merge_row_ids(struct table_merge *merge, struct error *err) MUST_CHECK;
enum err merge_check_streams(const struct table_merge *merge, struct error *err) MUST_CHECK;
enum err merge_add_snapshot(struct table_merge *merge, struct error *err) MUST_CHECK;

/* Whether the target has the base's live files, with the same deletes on them. */
enum err merge_target_stood_still(bool *answer, const struct table_merge *merge, struct error *err)
    MUST_CHECK;
/* Replaces the entries with every file that is live in the source. */
enum err merge_restate(struct table_merge *merge, struct error *err) MUST_CHECK;
/* A version's data and delete files in one sorted list. */
enum err merge_read_all(file_list *files, const struct table_merge *merge,
                        const struct version *version, struct error *err) MUST_CHECK;

/* Whether a column of the type `to` can be read from files that hold `from`. */
bool type_can_promote(const struct type *from, const struct type *to);

/* The merge of one value, given which of its three versions are equal. */
enum pick { PICK_TARGET, PICK_SOURCE, PICK_NEITHER };
enum pick merge_pick(bool source_is_base, bool target_is_base, bool source_is_target);
/* Merges three JSON objects, any of which may be NULL, key by key. `changes` gets what the target
 * must set, with null for what it must remove. */
enum err merge_properties(json_t **changes, struct arena *arena, json_t *base, json_t *source,
                          json_t *target, struct error *err) MUST_CHECK;
/* Turns a failure to read a file that is gone or unusable into ERR_CONFLICT, after `what`. */
enum err merge_unreadable(struct error *err, const char *what) MUST_CHECK;
