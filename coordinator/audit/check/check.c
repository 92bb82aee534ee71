#include "coordinator/audit/check/check.h"

#include "base/name.h"
#include "base/text.h"

#include <strings.h>

const struct check_kind *const check_kinds[] = {
    &not_null_kind,        &unique_kind,
    &primary_key_kind,     &relationships_kind,
    &accepted_values_kind, &accepted_range_kind,
    &matches_kind,         &expression_kind,
    &ranges_kind,          &sql_kind,
    &metric_kind,          &coverage_kind,
    &freshness_kind,       &schema_kind,
    &external_kind,        NULL,
};

const struct check_kind *check_kind_named(const char *name)
{
    for (const struct check_kind *const *kind = check_kinds; *kind; kind++)
        for (const char *const *known = (*kind)->names; *known; known++)
            if (strcasecmp(*known, name) == 0)
                return *kind;
    return NULL;
}

static enum err decode_sql(struct check *check, struct arena *arena, const json_t *sql,
                           struct error *err)
{
    check->has_sql = sql != NULL;
    if (!sql)
        return OK;
    check->any_column = json_is_true(json_object_get(sql, "any_column"));
    check->varies = json_is_true(json_object_get(sql, "varies"));
    check->has_subquery = json_is_true(json_object_get(sql, "has_subquery"));
    return json_get_texts(&check->words, arena, sql, "words", JSON_OPTIONAL, err);
}

static enum err decode_check(struct check *check, struct arena *arena, const json_t *stored,
                             struct error *err)
{
    const char *kind = json_text_at(stored, "kind");

    check->name = json_text_at(stored, "name");
    check->options = json_object_get(stored, "options");
    if (!kind || !check->name || !check->options ||
        !oid_parse(&check->digest, json_text_at(stored, "digest")))
        return error_set(err, ERR_CORRUPT, "a check lacks its name, kind, options or digest");
    check->kind = check_kind_named(kind);
    if (!check->kind)
        return error_set(err, ERR_UNSUPPORTED, "this version of Weir has no check of kind '%s'",
                         kind);
    TRY_ALLOC(check->id =
                  arena_printf(arena, "%s:%s", name_written(arena, check->table), check->name));
    TRY(json_get_texts(&check->reads, arena, stored, "reads", JSON_REQUIRED, err));
    return decode_sql(check, arena, json_object_get(stored, "sql"), err);
}

enum err checks_decode(check_list *checks, struct arena *arena, const char *table,
                       struct slice contract, struct error *err)
{
    json_t *value = NULL;
    json_t *stored;
    size_t index;

    if (contract.data)
        TRY(json_read(&value, arena, contract, err));
    json_array_foreach(json_object_get(value, "checks"), index, stored) {
        struct check check = {.table = table};

        if (decode_check(&check, arena, stored, err) != OK)
            return error_wrap(err, "the contract of '%s'", name_written(arena, table));
        TRY_ALLOC(VEC_PUSH(arena, checks, check));
    }
    return OK;
}

bool checks_have_digest(const check_list *checks, const struct oid *digest)
{
    VEC_EACH(check, checks)
        if (oid_equal(&check->digest, digest))
            return true;
    return false;
}

const char *check_text(const struct check *check, const char *key)
{
    return json_text_at(check->options, key);
}

bool check_says(const struct check *check, const char *key, const char *word)
{
    return text_equal(check_text(check, key), word);
}

bool check_flag(const struct check *check, const char *key, bool fallback)
{
    const json_t *flag = json_object_get(check->options, key);

    return flag ? json_is_true(flag) : fallback;
}

bool amount_parse(struct number *amount, bool *percent, const char *text)
{
    struct number_text digits = {0};
    size_t size = strcspn(text, " %");
    const char *rest = text + size + strspn(text + size, " ");

    *percent = *rest == '%';
    if (size >= sizeof digits.text || rest[*percent] != '\0')
        return false;
    memcpy(digits.text, text, size);
    return number_parse(amount, digits.text) && amount->form == NUMBER_EXACT &&
           amount->numerator >= 0;
}

bool threshold_parse(struct threshold *threshold, const char *text)
{
    size_t size = comparison_parse(&threshold->comparison, text);
    const char *limit = text + size + strspn(text + size, " ");
    bool percent;

    threshold->unit = LIMIT_BASELINE;
    if (size == 0 || strcasecmp(limit, "baseline") == 0)
        return size > 0;
    if (!amount_parse(&threshold->limit, &percent, limit))
        return false;
    threshold->unit = percent ? LIMIT_PERCENT : LIMIT_ROWS;
    return true;
}
