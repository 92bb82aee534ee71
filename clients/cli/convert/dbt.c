/* dbt's schema.yml: the tests and constraints of models, seeds, snapshots and sources. */
#include "clients/cli/convert/convert.h"

#include "base/text.h"

#include <strings.h>

#define COUNTING_NOTE                                                                              \
    "For unique and accepted_values, dbt's thresholds count distinct bad values and Weir's count " \
    "rows."

struct dbt {
    struct conversion *conversion;
    const struct yaml *root;
};

static const char *const model_sections[] = {"models", "seeds", "snapshots"};

/* Never NULL, so that it can be walked. */
static const struct yaml *list_at(const struct yaml *map, const char *key)
{
    static const struct yaml none;
    const struct yaml *member = map && map->kind == YAML_MAP ? yaml_member(map, key) : NULL;

    return member && member->kind == YAML_LIST ? member : &none;
}

static const struct yaml *find_named(const struct yaml *list, const char *name)
{
    VEC_EACH(item, &list->children)
        if (text_equal(convert_text_at(item, "name"), name))
            return item;
    return NULL;
}

/* dbt takes many settings both beside the name and under `config`. */
static const struct yaml *setting_of(const struct yaml *owner, const char *key)
{
    const struct yaml *setting = yaml_member(yaml_member(owner, "config"), key);

    return setting ? setting : yaml_member(owner, key);
}

static const char *model_table(const struct dbt *dbt, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(model_sections); i++) {
        const struct yaml *alias =
            setting_of(find_named(list_at(dbt->root, model_sections[i]), name), "alias");

        if (alias && alias->kind == YAML_SCALAR)
            return convert_table(dbt->conversion, alias->text);
    }
    return convert_table(dbt->conversion, name);
}

static const char *source_table(const struct dbt *dbt, const char *source_name, const char *name)
{
    const struct yaml *source = find_named(list_at(dbt->root, "sources"), source_name);
    const char *schema = convert_text_at(source, "schema");
    const char *identifier =
        convert_text_at(find_named(list_at(source, "tables"), name), "identifier");

    return phrase(dbt->conversion->arena, "%s.%s", schema ? schema : source_name,
                  identifier ? identifier : name);
}

/* The next text in quotes, or NULL. */
static const char *next_quoted(struct arena *arena, const char **cursor)
{
    const char *open = strpbrk(*cursor, "'\"");
    const char *close = open ? strchr(open + 1, *open) : NULL;

    if (!close)
        return NULL;
    *cursor = close + 1;
    return phrase(arena, "%.*s", (int)(close - open - 1), open + 1);
}

static void carry_parent(struct source_test *test, const struct dbt *dbt)
{
    const struct yaml *to = test_take(test, "to");
    const char *call = to && to->kind == YAML_SCALAR ? to->text + strspn(to->text, "{ ") : "";
    const char *cursor = call;
    const char *first = next_quoted(test->conversion->arena, &cursor);
    const char *second = next_quoted(test->conversion->arena, &cursor);

    if (text_starts_with(call, "ref(") && first && !strchr(call, '='))
        test_set(test, "to", model_table(dbt, second ? second : first));
    else if (text_starts_with(call, "source(") && second)
        test_set(test, "to", source_table(dbt, first, second));
    else
        test_refuse(test, "'to' is no plain ref() or source()");
}

static void on_column(struct source_test *test, const char *column)
{
    if (!column || strpbrk(column, "()|+,"))
        test_refuse(test, column ? "it tests an expression, not a column" : "it names no column");
    test_set(test, "column", column);
}

static void values(struct source_test *test, const struct dbt *dbt, const char *column)
{
    (void)dbt;
    on_column(test, column);
    test_need(test, "values", "values");
    test_take(test, "quote");
}

static void relationship(struct source_test *test, const struct dbt *dbt, const char *column)
{
    on_column(test, column);
    carry_parent(test, dbt);
    test_need(test, "field", "field");
    if (!json_object_get(test->options, "where"))
        test_carry(test, "from_condition", "where");
}

static void combination(struct source_test *test, const struct dbt *dbt, const char *column)
{
    (void)dbt, (void)column;
    test_need(test, "combination_of_columns", "columns");
    test_take(test, "quote_columns");
    test_note(
        test,
        "A composite key that is NULL in every column is skipped; dbt counts it as a duplicate.");
}

static void range(struct source_test *test, const struct dbt *dbt, const char *column)
{
    const char *bounds[] = {test_take_text(test, "min_value"), test_take_text(test, "max_value")};

    (void)dbt;
    on_column(test, column);
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        if (bounds[i] && !convert_is_number(bounds[i]))
            test_refuse(test, "a bound is SQL and not a number; write it as expression_is_true");
        test_set(test, i == 0 ? "min" : "max", bounds[i]);
    }
    if (!test_take_flag(test, "inclusive", true))
        json_object_set_new(test->options, "inclusive", json_false());
}

static void expression(struct source_test *test, const struct dbt *dbt, const char *column)
{
    (void)dbt;
    test_need(test, "expression", "expression");
    if (column)
        test_set(test, "expression",
                 phrase(test->conversion->arena, "%s %s", column,
                        words_at(test->options, "expression")));
    test_set(test, "nulls", "pass");
    test_note(test, "dbt passes a row whose expression is NULL, so those checks say `nulls: pass`; "
                    "without it Weir fails such a row.");
}

static void ranges(struct source_test *test, const struct dbt *dbt, const char *column)
{
    (void)dbt, (void)column;
    test_need(test, "lower_bound_column", "lower");
    test_need(test, "upper_bound_column", "upper");
    test_carry(test, "partition_by", "partition_by");
    test_carry(test, "gaps", "gaps");
    test_carry(test, "zero_length_range_allowed", "zero_length");
    test_note(test, "A range whose upper bound is NULL is open-ended in Weir; dbt fails it.");
}

static const struct dbt_kind {
    const char *name, *kind;
    void (*convert)(struct source_test *test, const struct dbt *dbt,
                    const char *column); /* NULL: a column is all */
} kinds[] = {
    {"not_null", "not_null", NULL},
    {"unique", "unique", NULL},
    {"accepted_values", "accepted_values", values},
    {"relationships", "relationships", relationship},
    {"dbt_utils.relationships_where", "relationships", relationship},
    {"dbt_utils.unique_combination_of_columns", "unique", combination},
    {"dbt_utils.accepted_range", "accepted_range", range},
    {"dbt_utils.expression_is_true", "expression_is_true", expression},
    {"dbt_utils.mutually_exclusive_ranges", "mutually_exclusive_ranges", ranges},
};

/* In dbt, severity `warn` ignores `error_if`. */
static void carry_thresholds(struct source_test *test, const char *kind)
{
    const char *severity = test_take_text(test, "severity");
    const char *warn_if = test_take_text(test, "warn_if");
    const char *error_if = test_take_text(test, "error_if");

    if (severity && strcasecmp(severity, "warn") == 0) {
        test_set(test, "severity", "warn");
        test_set_threshold(test, warn_if);
    } else if (severity && strcasecmp(severity, "error") != 0) {
        test_refuse(test, "its severity is neither warn nor error");
    } else {
        test_set(test, "warn_if", warn_if);
        test_set(test, "error_if", error_if);
    }
    if ((warn_if || error_if) &&
        (text_equal(kind, "unique") || text_equal(kind, "accepted_values")))
        test_note(test, COUNTING_NOTE);
}

static void convert_known(struct source_test *test, const struct dbt *dbt,
                          const struct dbt_kind *kind, const char *column)
{
    static const char *const harmless[] = {
        "test_name", "description", "tags",   "meta",           "limit",
        "alias",     "database",    "schema", "store_failures", "store_failures_as",
        NULL};
    const char *named_column = test_take_text(test, "column_name");

    test_ignore(test, harmless);
    if (!test_take_flag(test, "enabled", true))
        test_refuse(test, "it is disabled");
    test_carry(test, "name", "name");
    test_carry(test, "where", "where");
    if (kind->convert)
        kind->convert(test, dbt, named_column ? named_column : column);
    else
        on_column(test, named_column ? named_column : column);
    carry_thresholds(test, kind->kind);
    test_emit(test, kind->kind);
}

/* It is a name, `name: options`, or options with `test_name` among them. */
static void convert_test(const struct dbt *dbt, const struct yaml *node, const char *table,
                         const char *column)
{
    const char *name = node->kind == YAML_SCALAR ? node->text : convert_text_at(node, "test_name");
    const struct yaml *options = node->kind == YAML_MAP ? node : NULL;

    if (!name && options && node->children.count == 1) {
        options = &node->children.items[0];
        name = options->key;
    }
    const char *label = phrase(dbt->conversion->arena, "%s%s%s", name ? name : "a test",
                               column ? " on " : "", column ? column : "");
    struct source_test test = test_begin(dbt->conversion, node, table, label);
    test_offer(&test, options);
    test_offer(&test, test_take(&test, "arguments"));
    test_offer(&test, test_take(&test, "config"));
    for (size_t i = 0; name && i < COUNT_OF(kinds); i++)
        if (strcasecmp(kinds[i].name, name) == 0)
            convert_known(&test, dbt, &kinds[i], column);
    test_end(&test);
}

static void convert_constraint(const struct dbt *dbt, const struct yaml *node, const char *table,
                               const char *column)
{
    const char *type = convert_text_at(node, "type") ? convert_text_at(node, "type") : "";
    struct source_test test = test_begin(dbt->conversion, node, table,
                                         phrase(dbt->conversion->arena, "constraint %s", type));

    test_offer(&test, node);
    test_ignore(&test,
                (const char *const[]){"type", "name", "warn_unenforced", "warn_unsupported", NULL});
    if (text_equal(type, "check"))
        expression(&test, dbt, NULL);
    else if (!test_carry(&test, "columns", "columns"))
        on_column(&test, column);
    if (text_equal(type, "foreign_key")) {
        carry_parent(&test, dbt);
        test_need(&test, "to_columns", "field");
        test_emit(&test, "relationships");
    } else if (text_equal(type, "check")) {
        test_emit(&test, "expression_is_true");
    } else if (text_equal(type, "not_null") || text_equal(type, "unique") ||
               text_equal(type, "primary_key")) {
        test_emit(&test, type);
    }
    test_end(&test);
}

static void convert_tests_of(const struct dbt *dbt, const struct yaml *owner, const char *table,
                             const char *column)
{
    static const char *const keys[] = {"tests", "data_tests", "constraints"};

    for (size_t i = 0; owner->kind == YAML_MAP && i < COUNT_OF(keys); i++) {
        const struct yaml *member = yaml_member(owner, keys[i]);

        if (member && member->kind != YAML_LIST && member->kind != YAML_NULL)
            convert_leave_out(dbt->conversion, member, keys[i], "it is not a list");
        VEC_EACH(node, &list_at(owner, keys[i])->children)
            (text_equal(keys[i], "constraints") ? convert_constraint : convert_test)(dbt, node,
                                                                                     table, column);
    }
}

static void convert_relation(const struct dbt *dbt, const struct yaml *relation, const char *table)
{
    VEC_EACH(column, &list_at(relation, "columns")->children)
        convert_tests_of(dbt, column, table, convert_text_at(column, "name"));
    convert_tests_of(dbt, relation, table, NULL);
    if (yaml_member(relation, "versions"))
        convert_leave_out(dbt->conversion, yaml_member(relation, "versions"), table,
                          "a model's versions are tables of their own");
}

static void emit_freshness(struct source_test *test, const char *key, const char *name)
{
    const struct yaml *limit = test_take(test, key);
    const char *count = convert_text_at(limit, "count");
    const char *period = convert_text_at(limit, "period");

    if (!count || !period)
        return;
    test_set(test, "name", name);
    test_set(test, "max_age", phrase(test->conversion->arena, "%s%.1s", count, period));
    test_emit(test, "freshness");
}

/* A table's settings replace its source's. */
static void convert_freshness(const struct dbt *dbt, const struct yaml *source,
                              const struct yaml *relation, const char *table)
{
    const struct yaml *freshness =
        setting_of(setting_of(relation, "freshness") ? relation : source, "freshness");
    const struct yaml *column =
        setting_of(setting_of(relation, "loaded_at_field") ? relation : source, "loaded_at_field");

    if (!freshness || freshness->kind == YAML_NULL)
        return;
    struct source_test test = test_begin(dbt->conversion, freshness, table, "freshness");
    test_offer(&test, freshness);
    on_column(&test, column && column->kind == YAML_SCALAR ? column->text : NULL);
    test_carry(&test, "filter", "where");
    emit_freshness(&test, "error_after", "freshness");
    test_set(&test, "severity", "warn");
    emit_freshness(&test, "warn_after", "freshness_warning");
    test_end(&test);
}

static void convert_source(const struct dbt *dbt, const struct yaml *source)
{
    VEC_EACH(relation, &list_at(source, "tables")->children) {
        if (!convert_text_at(source, "name") || !convert_text_at(relation, "name")) {
            convert_leave_out(dbt->conversion, relation, "a source's table", "it has no name");
            continue;
        }
        const char *table =
            source_table(dbt, convert_text_at(source, "name"), convert_text_at(relation, "name"));
        convert_relation(dbt, relation, table);
        convert_freshness(dbt, source, relation, table);
    }
}

bool convert_dbt(struct conversion *conversion, const struct yaml *root)
{
    struct dbt dbt = {conversion, root};
    size_t found = list_at(root, "sources")->children.count;

    for (size_t i = 0; i < COUNT_OF(model_sections); i++) {
        VEC_EACH(model, &list_at(root, model_sections[i])->children) {
            found++;
            if (convert_text_at(model, "name"))
                convert_relation(&dbt, model, model_table(&dbt, convert_text_at(model, "name")));
            else
                convert_leave_out(conversion, model, "a model", "it has no name");
        }
    }
    VEC_EACH(source, &list_at(root, "sources")->children)
        convert_source(&dbt, source);
    VEC_EACH(unit, &list_at(root, "unit_tests")->children)
        convert_leave_out(conversion, unit, "a unit test", "it tests a model's SQL, not data");
    return found > 0;
}
