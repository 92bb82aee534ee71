#include "storage/iceberg/definitions.h"

#include "base/text.h"

#include <strings.h>

json_t *definition_find(const json_t *list, const char *id_key, int64_t id)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *found = json_object_get(json_array_get(list, i), id_key);
        if (json_is_integer(found) && json_integer_value(found) == id)
            return json_array_get(list, i);
    }
    return NULL;
}

int64_t definition_next_id(const json_t *list, const char *id_key, int64_t least)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        int64_t id = json_int_at(json_array_get(list, i), id_key, -1);
        if (id >= least && id < INT32_MAX)
            least = id + 1;
    }
    return least;
}

bool definition_add(json_t *list, json_t *definition, const char *id_key, int64_t id)
{
    json_auto_t *copy = json_object();

    return json_object_update(copy, definition) == 0 &&
           json_object_set_new(copy, id_key, json_integer(id)) == 0 &&
           json_array_append(list, copy) == 0;
}

enum err properties_check(json_t *properties, struct error *err)
{
    const char *key;
    json_t *value;

    json_object_foreach(properties, key, value)
        if (!json_is_string(value))
            return error_set(err, ERR_INVALID, "property '%s' must be a string", key);
    return OK;
}

enum err properties_set(json_t *properties, const json_t *update, struct error *err)
{
    json_t *updates;
    const char *key = json_object_get(update, "updated") ? "updated" : "updates"; /* old clients */

    TRY(json_get_object(&updates, update, key, JSON_REQUIRED, err));
    TRY(properties_check(updates, err));
    TRY_ALLOC(json_object_update(properties, updates) == 0);
    return OK;
}

enum err properties_remove(json_t *properties, const json_t *update, struct error *err)
{
    ARENA(arena);
    text_list keys = {0};
    const char *key = json_object_get(update, "removed") ? "removed" : "removals"; /* old clients */

    TRY(json_get_texts(&keys, &arena, update, key, JSON_REQUIRED, err));
    VEC_EACH(removed, &keys)
        json_object_del(properties, *removed);
    return OK;
}

enum err properties_get_int(int64_t *number, const json_t *properties, const char *key,
                            struct error *err)
{
    const char *text = json_text_at(properties, key);

    if (text && !text_to_int(number, text))
        return error_set(err, ERR_INVALID, "property '%s' must be a whole number, not '%s'", key,
                         text);
    return OK;
}

bool properties_is_true(const json_t *properties, const char *key)
{
    const char *text = json_text_at(properties, key);

    return text && strcasecmp(text, "true") == 0;
}

enum err location_set(json_t *metadata, const json_t *update, struct error *err)
{
    const char *location;

    TRY(json_get_text(&location, update, "location", JSON_REQUIRED, err));
    size_t size = strlen(location);
    while (size && location[size - 1] == '/')
        size--;
    if (!size)
        return error_set(err, ERR_INVALID, "the location is empty");
    TRY_ALLOC(json_object_set_new(metadata, "location", json_stringn(location, size)) == 0);
    return OK;
}
