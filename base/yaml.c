#include "base/yaml.h"

#include "base/clock.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

void yaml_format_error(const struct yaml *node, struct error *err, const char *format, ...)
{
    BUF(message);
    va_list args;

    va_start(args, format);
    buf_vprintf(&message, format, args);
    va_end(args);
    error_set(err, ERR_INVALID, "%s:%d: %s", node->file, node->line, buf_text(&message));
}

const struct yaml *yaml_member(const struct yaml *map, const char *key)
{
    if (!map || map->kind != YAML_MAP)
        return NULL;
    VEC_EACH(member, &map->children)
        if (strcasecmp(member->key, key) == 0)
            return member;
    return NULL;
}

static enum err expected(const struct yaml *node, const char *what, struct error *err)
{
    if (!node->key)
        return yaml_fail(node, err, "expected %s", what);
    if (node->kind == YAML_SCALAR)
        return yaml_fail(node, err, "'%s' must be %s, not '%s'", node->key, what, node->text);
    return yaml_fail(node, err, "'%s' must be %s", node->key, what);
}

static int find_word(const char *word, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (strcasecmp(words[i], word) == 0)
            return i;
    return -1;
}

static enum err unknown_word(const struct yaml *node, const char *what, const char *word,
                             const char *const *words, struct error *err)
{
    text_list valid = {(const char **)words, 0, 0};
    BUF(listed);

    while (words[valid.count])
        valid.count++;
    text_add_joined(&listed, &valid, ", ");
    const char *nearest = text_nearest(word, words, valid.count);
    if (nearest)
        yaml_format_error(node, err, "unknown %s '%s'; did you mean '%s'?", what, word, nearest);
    else
        yaml_format_error(node, err, "unknown %s '%s'", what, word);
    return error_set_hint(err, "valid here: %s", buf_text(&listed));
}

enum err yaml_check_keys(const struct yaml *map, const char *const *known, struct error *err)
{
    if (!map || map->kind == YAML_NULL)
        return OK;
    if (map->kind != YAML_MAP)
        return expected(map, "a map of keys and values", err);
    VEC_EACH(member, &map->children) {
        struct yaml key = {.file = member->file, .line = member->key_line};
        const struct yaml *first = yaml_member(map, member->key);
        if (find_word(member->key, known) < 0)
            return unknown_word(&key, "key", member->key, known, err);
        if (first && first != member)
            return yaml_fail(&key, err, "the key '%s' is repeated; it is also on line %d",
                             member->key, first->key_line);
    }
    return OK;
}

enum err yaml_text(const char **text, const struct yaml *node, struct error *err)
{
    if (!node)
        return OK;
    if (node->kind != YAML_SCALAR)
        return expected(node, "a single value", err);
    *text = node->text;
    return OK;
}

enum err yaml_int(int64_t *number, const struct yaml *node, int64_t least, int64_t most,
                  struct error *err)
{
    int64_t parsed;

    if (!node)
        return OK;
    if (node->kind != YAML_SCALAR || !text_to_int(&parsed, node->text))
        return expected(node, "a whole number", err);
    if (parsed < least || parsed > most)
        return yaml_fail(node, err, "'%s' must be from %" PRId64 " to %" PRId64 ", not %s",
                         node->key ? node->key : "the number", least, most, node->text);
    *number = parsed;
    return OK;
}

enum err yaml_bool(bool *flag, const struct yaml *node, struct error *err)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", NULL};

    if (!node)
        return OK;
    int index = node->kind == YAML_SCALAR ? find_word(node->text, words) : -1;
    if (index < 0)
        return expected(node, "true or false", err);
    *flag = index % 2 == 1;
    return OK;
}

enum err yaml_duration(int64_t *duration_us, const struct yaml *node, struct error *err)
{
    if (node && (node->kind != YAML_SCALAR || !clock_parse_duration(duration_us, node->text)))
        return expected(node, "a duration such as 90s, 6h or 30d", err);
    return OK;
}

enum err yaml_choice(int *index, const struct yaml *node, const char *const *words,
                     struct error *err)
{
    const char *word = NULL;

    TRY(yaml_text(&word, node, err));
    if (!word)
        return OK;
    int found = find_word(word, words);
    if (found < 0)
        return unknown_word(node, node->key ? node->key : "word", word, words, err);
    *index = found;
    return OK;
}

enum err yaml_texts(text_list *texts, struct arena *arena, const struct yaml *node,
                    struct error *err)
{
    if (!node)
        return OK;
    *texts = (text_list){0};
    if (node->kind == YAML_MAP)
        return expected(node, "a list", err);
    if (node->kind == YAML_SCALAR)
        TRY_ALLOC(VEC_PUSH(arena, texts, node->text));
    VEC_EACH(item, &node->children) {
        if (item->kind != YAML_SCALAR)
            return expected(item, "a single value in the list", err);
        TRY_ALLOC(VEC_PUSH(arena, texts, item->text));
    }
    return OK;
}

static json_t *plain_to_json(const char *text)
{
    int64_t integer;
    char *end;

    if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)
        return json_boolean(strcasecmp(text, "true") == 0);
    if (text_to_int(&integer, text))
        return json_integer(integer);
    double real = strtod(text, &end);
    bool decimal =
        *end == '\0' && text[strspn(text, "0123456789+-.eE")] == '\0' && strpbrk(text, ".eE");
    return decimal && isfinite(real) ? json_real(real) : json_text(text);
}

json_t *yaml_to_json(const struct yaml *node)
{
    if (node->kind == YAML_NULL)
        return json_null();
    if (node->kind == YAML_SCALAR)
        return node->quoted ? json_text(node->text) : plain_to_json(node->text);

    json_t *container = node->kind == YAML_MAP ? json_object() : json_array();
    VEC_EACH(child, &node->children) {
        if (node->kind == YAML_MAP)
            json_object_set_new(container, child->key, yaml_to_json(child));
        else
            json_array_append_new(container, yaml_to_json(child));
    }
    return container;
}
