#include "clients/cli/convert/convert.h"

#include "base/text.h"

#include <stdlib.h>
#include <strings.h>

struct source_test test_begin(struct conversion *conversion, const struct yaml *node,
                              const char *table, const char *label)
{
    return (struct source_test){
        .conversion = conversion,
        .node = node,
        .table = table,
        .label = label,
        .options = json_adopt(conversion->arena, json_object()),
        .checks = json_adopt(conversion->arena, json_array()),
    };
}

void test_refuse(struct source_test *test, const char *format, ...)
{
    va_list args;

    if (test->problem)
        return;
    va_start(args, format);
    const char *problem = arena_vprintf(test->conversion->arena, format, args);
    va_end(args);
    test->problem = problem ? problem : "";
}

void test_offer(struct source_test *test, const struct yaml *map)
{
    if (map && map->kind != YAML_MAP && map->kind != YAML_NULL)
        test_refuse(test, "its options are not written as names and values");
    for (size_t i = 0; map && map->kind == YAML_MAP && i < map->children.count; i++)
        if (!VEC_PUSH(test->conversion->arena, &test->unread, &map->children.items[i]))
            test_refuse(test, "out of memory");
}

const struct yaml *test_take(struct source_test *test, const char *key)
{
    VEC_EACH(slot, &test->unread) {
        const struct yaml *option = *slot;

        if (option && strcasecmp(option->key, key) == 0) {
            *slot = NULL;
            return option->kind == YAML_NULL ? NULL : option;
        }
    }
    return NULL;
}

static const char *plain_text(struct source_test *test, const char *key, const struct yaml *node)
{
    if (node->kind != YAML_SCALAR)
        test_refuse(test, "'%s' is not a plain value", key);
    else if (strstr(node->text, "{{") || strstr(node->text, "{%") || strstr(node->text, "${"))
        test_refuse(test, "'%s' holds a template or a variable", key);
    return node->kind == YAML_SCALAR ? node->text : "";
}

const char *test_take_text(struct source_test *test, const char *key)
{
    const struct yaml *node = test_take(test, key);

    return node ? plain_text(test, key, node) : NULL;
}

bool test_take_flag(struct source_test *test, const char *key, bool fallback)
{
    ERROR(unread);

    if (yaml_bool(&fallback, test_take(test, key), &unread) != OK)
        test_refuse(test, "'%s' is neither true nor false", key);
    return fallback;
}

void test_ignore(struct source_test *test, const char *const *keys)
{
    for (; *keys; keys++)
        test_take(test, *keys);
}

void test_set(struct source_test *test, const char *key, const char *text)
{
    if (text)
        json_object_set_new(test->options, key, json_text(text));
}

void test_set_threshold(struct source_test *test, const char *threshold)
{
    json_object_del(test->options, "warn_if");
    json_object_del(test->options, "error_if");
    test_set(test, "warn_if", threshold);
    test_set(test, "error_if", threshold);
}

bool test_carry(struct source_test *test, const char *from, const char *to)
{
    const struct yaml *node = test_take(test, from);

    if (!node || node->kind != YAML_LIST) {
        test_set(test, to, node ? plain_text(test, from, node) : NULL);
        return node != NULL;
    }
    json_t *list = json_array();
    /* A NULL among accepted values needs no saying: the check skips NULLs. */
    VEC_EACH(item, &node->children)
        if (item->kind != YAML_NULL)
            json_array_append_new(list, json_text(plain_text(test, from, item)));
    json_object_set_new(test->options, to, list);
    return true;
}

void test_need(struct source_test *test, const char *from, const char *to)
{
    if (!test_carry(test, from, to))
        test_refuse(test, "it has no '%s'", from);
}

void test_note(struct source_test *test, const char *note)
{
    if (!VEC_PUSH(test->conversion->arena, &test->notes, note))
        test_refuse(test, "out of memory");
}

void test_emit(struct source_test *test, const char *kind)
{
    json_array_append_new(test->checks, json_pack("{s:o}", kind, json_deep_copy(test->options)));
}

static void append_once(json_t *array, json_t *value)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_equal(json_array_get(array, i), value))
            return;
    json_array_append(array, value);
}

static json_t *options_of(json_t *check)
{
    return json_object_iter_value(json_object_iter(check));
}

/* Other tools let two tests of a table share a name; a contract does not. */
static void add_check(struct arena *arena, json_t *checks, json_t *check)
{
    const char *name = json_text_at(options_of(check), "name");

    for (size_t i = 0; name && i < json_array_size(checks); i++) {
        json_t *earlier = json_array_get(checks, i);

        if (!json_equal(earlier, check) &&
            text_equal(json_text_at(options_of(earlier), "name"), name)) {
            name = phrase(arena, "%s (%zu)", name, json_array_size(checks) + 1);
            json_object_set_new(options_of(check), "name", json_text(name));
        }
    }
    append_once(checks, check);
}

void test_end(struct source_test *test)
{
    struct conversion *conversion = test->conversion;

    if (json_array_size(test->checks) == 0)
        test_refuse(test, "Weir has no such check");
    VEC_EACH(slot, &test->unread)
        if (*slot && (*slot)->kind != YAML_NULL)
            test_refuse(test, "Weir has nothing like its option '%s'", (*slot)->key);
    if (test->problem) {
        convert_leave_out(conversion, test->node,
                          phrase(conversion->arena, "%s: %s", test->table, test->label),
                          test->problem);
        return;
    }
    if (!json_object_get(conversion->tables, test->table))
        json_object_set_new(conversion->tables, test->table, json_array());
    for (size_t i = 0; i < json_array_size(test->checks); i++)
        add_check(conversion->arena, json_object_get(conversion->tables, test->table),
                  json_array_get(test->checks, i));
    VEC_EACH(note, &test->notes)
        append_once(conversion->notes, json_adopt(conversion->arena, json_text(*note)));
}

void convert_leave_out(struct conversion *conversion, const struct yaml *node, const char *label,
                       const char *reason)
{
    json_array_append_new(conversion->left_out,
                          json_pack("{s:o, s:i, s:o, s:o}", "file", json_text(node->file), "line",
                                    node->key ? node->key_line : node->line, "test",
                                    json_text(label), "reason", json_text(reason)));
}

const char *convert_table(struct conversion *conversion, const char *name)
{
    if (strchr(name, '.'))
        return name;
    conversion->lacks_namespace |= !conversion->namespace;
    return phrase(conversion->arena, "%s.%s", conversion->namespace ? conversion->namespace : "",
                  name);
}

const char *convert_text_at(const struct yaml *map, const char *key)
{
    const struct yaml *member = map && map->kind == YAML_MAP ? yaml_member(map, key) : NULL;

    return member && member->kind == YAML_SCALAR ? member->text : NULL;
}

bool convert_is_number(const char *text)
{
    char *end;

    (void)strtod(text, &end);
    return end != text && !*end && text[strspn(text, "0123456789+-.eE")] == '\0';
}
