#include "coordinator/api/nessie/wire.h"

#include "base/name.h"

/* Stands for a dot inside an element. */
#define LITERAL_DOT '\x1d'

enum err nessie_key_read(const char **name, struct arena *arena, const json_t *key,
                         struct error *err)
{
    text_list elements = {0};

    if (!json_is_object(key))
        return error_set(err, ERR_INVALID, "a key must be an object with 'elements'");
    TRY(json_get_texts(&elements, arena, key, "elements", JSON_REQUIRED, err));
    if (elements.count == 0)
        return error_set(err, ERR_INVALID, "a key must have at least one element");
    return name_join(name, arena, elements.items, elements.count, err);
}

/* What follows a star; NUL if it is no escape. */
static char unescape(char code)
{
    static const char codes[] = ".*{}[", meanings[] = ".*/\\%";
    const char *found = code ? strchr(codes, code) : NULL;

    return found ? meanings[found - codes] : (char)0;
}

static enum err take_element(struct buf *element, const char **at, bool escapes, struct error *err)
{
    for (; **at && **at != '.'; ++*at) {
        char c = **at;

        if (c == LITERAL_DOT)
            c = '.';
        else if (escapes && c == '*')
            c = unescape(*++*at);
        if (!c)
            return error_set(err, ERR_INVALID, "in a key, '*' must be followed by one of .*{}[");
        buf_add_char(element, c);
    }
    return OK;
}

enum err nessie_key_parse(const char **name, struct arena *arena, const char *text,
                          struct error *err)
{
    bool escapes = *text == '.';
    const char *at = text + escapes;
    text_list elements = {0};

    do {
        BUF(element);

        TRY(take_element(&element, &at, escapes, err));
        const char *kept = buf_finish(&element, arena);
        TRY_ALLOC(kept && VEC_PUSH(arena, &elements, kept));
    } while (*at++ == '.' && elements.count <= NAME_MAX_LEVELS);
    return name_join(name, arena, elements.items, elements.count, err);
}

enum err nessie_query_keys(text_list *names, struct request *request, struct error *err)
{
    TRY(request_query_all(names, request, "key", err));
    VEC_EACH(name, names)
        TRY(nessie_key_parse(name, request->arena, *name, err));
    return OK;
}

json_t *nessie_elements_json(const char *name)
{
    json_t *elements = json_array();

    while (*name) {
        size_t size = strcspn(name, NAME_SEPARATOR);

        json_array_append_new(elements, json_stringn(name, size));
        name += size + (name[size] != '\0');
    }
    return elements;
}

json_t *nessie_key_json(const char *name)
{
    return json_pack("{s:o}", "elements", nessie_elements_json(name));
}
