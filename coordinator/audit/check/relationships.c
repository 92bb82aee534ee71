#include "coordinator/audit/check/counted.h"

#include "base/name.h"
#include "coordinator/audit/engine/sql.h"
#include "coordinator/audit/plan/overlap.h"

struct relationship {
    struct view *parent;
    column_list keys, parent_keys;
};

static enum err relationships_bind(struct trial *trial, struct error *err)
{
    struct relationship *link = arena_new(trial->arena, struct relationship);
    const char *parent;

    TRY_ALLOC(trial->state = link);
    TRY(name_parse(&parent, trial->arena, check_text(trial->check, "to"), err));
    TRY(view_open(&link->parent, trial->survey, parent, trial->side, err));
    TRY(trial_columns(&link->keys, trial, trial->view, "columns", err));
    TRY(trial_columns(&link->parent_keys, trial, link->parent, "field", err));
    if (link->keys.count != link->parent_keys.count)
        return error_set(err, ERR_INVALID, "the key has %s, but 'field' has %zu",
                         phrase_count(trial->arena, (int64_t)link->keys.count, "column"),
                         link->parent_keys.count);
    return counted_bind(trial, err);
}

static const char *key_sql(struct trial *trial, const char *alias, const struct column *key,
                           const struct column *other)
{
    const char *sql = phrase(trial->arena, "%s.%s", alias, key->sql);

    /* Left to the engine, the text would be cast, and one stray value would fail the query. */
    if (other->field->type.kind == TYPE_STRING && key->field->type.kind != TYPE_STRING)
        return phrase(trial->arena, "CAST(%s AS VARCHAR)", sql);
    return sql;
}

/* Either list of files may be NULL, as for trial_rows() and trial_relation(). */
static enum err select_orphans(const char **sql, struct trial *trial, const char *select,
                               const index_list *children, const index_list *parents,
                               struct error *err)
{
    const struct relationship *link = trial->state;
    struct arena *arena = trial->arena;
    const char *alias =
        sql_identifier(arena, phrase(arena, "%s_parent", name_leaf(trial->check->table)));
    const char *same = NULL;
    const char *rows, *parent;

    TRY(trial_rows(&rows, trial, children, err));
    TRY(trial_relation(&parent, trial, link->parent, parents, err));
    for (size_t i = 0; i < link->keys.count; i++) {
        const struct column *key = &link->keys.items[i];
        const struct column *parent_key = &link->parent_keys.items[i];

        same = phrase_append(arena, same, " AND ",
                             phrase(arena, "%s = %s", key_sql(trial, alias, parent_key, key),
                                    key_sql(trial, trial_alias(trial), key, parent_key)));
    }

    const char *orphan =
        phrase(arena, "%s AND NOT EXISTS (SELECT 1 FROM %s AS %s WHERE %s)",
               columns_join(arena, &link->keys, "", " IS NOT NULL", " AND "), parent, alias, same);
    *sql = phrase(arena, "SELECT %s FROM %s", select, trial_narrow(trial, rows, orphan));
    return OK;
}

static enum err relationships_failing(const char **sql, struct trial *trial, const char *select,
                                      struct error *err)
{
    return select_orphans(sql, trial, select, NULL, NULL, err);
}

static enum err count_new(struct series *violations, struct trial *trial, struct error *err)
{
    const struct relationship *link = trial->state;
    index_list parents = {0};
    const char *query;

    TRY(counted_new_files(&trial->suspects, trial, err));
    if (trial->suspects.count == 0)
        return OK;
    TRY(overlap_list(&parents, (struct keyed_files){link->parent, &link->parent_keys, NULL},
                     (struct keyed_files){trial->view, &link->keys, &trial->suspects}, false, err));
    TRY(select_orphans(&query, trial, trial_summands(trial, "1", false), &trial->suspects, &parents,
                       err));
    return trial_sum(violations, trial, query, err);
}

static enum err relationships_count(struct series *violations, struct trial *trial,
                                    struct error *err)
{
    const struct relationship *link = trial->state;
    bool clean = false;

    *violations = (struct series){0};
    if (trial_has_no_rows(trial))
        return OK;
    if (!view_lost_rows(link->parent))
        TRY(counted_was_clean(&clean, trial, err));
    return clean ? count_new(violations, trial, err) : counted_by_query(violations, trial, err);
}

const struct check_kind relationships_kind = {
    .names = {"relationships"},
    .options =
        (const struct option[]){
            {{"to"}, OPTION_TABLE, true, NULL},
            {{"field", "fields"}, OPTION_PARENT_COLUMNS, true, NULL},
            {{"columns", "column", "column_name"}, OPTION_COLUMNS, true, NULL},
            {},
        },
    .traits = KIND_COUNTS | KIND_ZONELESS | KIND_ONLY_GROWS | KIND_NEEDS_OTHERS,
    .bind = relationships_bind,
    .judge = counted_judge,
    .failing = relationships_failing,
    .count = relationships_count,
    .violating = "with no parent",
};
