#include "storage/iceberg/schema.h"

static enum err parse_level(struct name_mapping *mapping, struct arena *arena, const json_t *list,
                            struct error *err)
{
    if (!json_is_array(list))
        return error_set(err, ERR_INVALID, "expected a list of fields");

    size_t count = json_array_size(list);
    struct mapped_field *fields = arena_array(arena, count + 1, sizeof *fields);
    TRY_ALLOC(fields);
    *mapping = (struct name_mapping){fields, count};
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(list, i);
        json_t *nested = NULL;

        fields[i].id = -1;
        TRY(iceberg_get_id(&fields[i].id, item, "field-id", JSON_OPTIONAL, err));
        TRY(json_get_texts(&fields[i].names, arena, item, "names", JSON_OPTIONAL, err));
        TRY(json_get_array(&nested, item, "fields", JSON_OPTIONAL, err));
        if (nested)
            TRY(parse_level(&fields[i].nested, arena, nested, err));
    }
    return OK;
}

enum err name_mapping_parse(struct name_mapping *mapping, struct arena *arena, const char *text,
                            struct error *err)
{
    json_t *list;

    *mapping = (struct name_mapping){0};
    if (text &&
        (json_read(&list, arena, slice_text(text), err) || parse_level(mapping, arena, list, err)))
        return error_wrap(err, "property '" NAME_MAPPING_PROPERTY "'");
    return OK;
}

const struct mapped_field *name_mapping_named(const struct name_mapping *mapping, const char *name)
{
    for (size_t i = 0; i < mapping->field_count; i++)
        if (text_list_has(&mapping->fields[i].names, name))
            return &mapping->fields[i];
    return NULL;
}

const struct mapped_field *name_mapping_field(const struct name_mapping *mapping, int32_t id)
{
    for (size_t i = 0; i < mapping->field_count; i++) {
        const struct mapped_field *field = &mapping->fields[i];
        const struct mapped_field *found =
            field->id == id ? field : name_mapping_field(&field->nested, id);
        if (found)
            return found;
    }
    return NULL;
}
