#include "storage/iceberg/avro/schema.h"

#include "base/text.h"

static const char *const kind_names[] = {
    [AVRO_NULL] = "null",   [AVRO_BOOLEAN] = "boolean", [AVRO_INT] = "int",
    [AVRO_LONG] = "long",   [AVRO_FLOAT] = "float",     [AVRO_DOUBLE] = "double",
    [AVRO_BYTES] = "bytes", [AVRO_STRING] = "string",   [AVRO_FIXED] = "fixed",
    [AVRO_ENUM] = "enum",   [AVRO_RECORD] = "record",   [AVRO_ARRAY] = "array",
    [AVRO_MAP] = "map",
};

struct parser {
    struct arena *arena;
    VEC(const struct avro_type *) named; /* only finished types, so none can contain itself */
};

static enum err parse_type(const struct avro_type **type, struct parser *parser, const json_t *json,
                           struct error *err);

static bool kind_named(enum avro_kind *kind, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(kind_names); i++) {
        if (text_equal(name, kind_names[i])) {
            *kind = (enum avro_kind)i;
            return true;
        }
    }
    return false;
}

static const char *without_namespace(const char *name)
{
    const char *dot = strrchr(name, '.');

    return dot ? dot + 1 : name;
}

static enum err find_named(const struct avro_type **type, const struct parser *parser,
                           const char *name, struct error *err)
{
    for (size_t i = parser->named.count; i-- > 0;) {
        *type = parser->named.items[i];
        if (text_equal(without_namespace(json_text_at((*type)->json, "name")),
                       without_namespace(name)))
            return OK;
    }
    return error_set(err, ERR_CORRUPT, "its Avro schema uses the unknown type '%s'", name);
}

static enum err add_member(struct avro_type *type, struct parser *parser, const json_t *json,
                           int64_t id, struct error *err)
{
    struct avro_field member = {.id = id >= 0 && id <= INT32_MAX ? (int32_t)id : -1};

    TRY(parse_type(&member.type, parser, json, err));
    type->expanded_count += member.type->expanded_count;
    if (type->height <= member.type->height)
        type->height = member.type->height + 1;
    if (type->expanded_count > AVRO_MAX_TYPES || type->height > AVRO_MAX_DEPTH)
        return error_set(err, ERR_LIMIT, "its Avro schema has more than %d types or %d levels",
                         AVRO_MAX_TYPES, AVRO_MAX_DEPTH);
    type->takes_no_bytes = type->takes_no_bytes && member.type->takes_no_bytes;
    TRY_ALLOC(VEC_PUSH(parser->arena, &type->members, member));
    return OK;
}

static enum err parse_record(struct avro_type *type, struct parser *parser, struct error *err)
{
    const json_t *fields = json_object_get(type->json, "fields");

    if (!json_is_array(fields))
        return error_set(err, ERR_CORRUPT, "its Avro schema has a record without fields");
    type->takes_no_bytes = true;
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i);

        TRY(add_member(type, parser, json_object_get(field, "type"),
                       json_int_at(field, "field-id", -1), err));
    }
    return OK;
}

static enum err parse_union(struct avro_type *type, struct parser *parser, struct error *err)
{
    for (size_t i = 0; i < json_array_size(type->json); i++) {
        const json_t *branch = json_array_get(type->json, i);

        if (json_is_array(branch))
            return error_set(err, ERR_CORRUPT, "its Avro schema has a union inside a union");
        TRY(add_member(type, parser, branch, -1, err));
    }
    return OK;
}

static enum err parse_array(struct avro_type *type, struct parser *parser, struct error *err)
{
    TRY(add_member(type, parser, json_object_get(type->json, "items"), -1, err));
    VEC_EACH(item, &type->members) {
        if (item->type->takes_no_bytes)
            return error_set(err, ERR_CORRUPT, "its Avro schema has an array of empty values");
    }
    return OK;
}

static enum err parse_fixed(struct avro_type *type, struct error *err)
{
    int64_t size = json_int_at(type->json, "size", 0);

    if (size <= 0)
        return error_set(err, ERR_CORRUPT, "its Avro schema has a fixed type without a size");
    type->size = (size_t)size;
    return OK;
}

static enum err parse_details(struct avro_type *type, struct parser *parser, struct error *err)
{
    switch (type->kind) {
    case AVRO_RECORD:
        return parse_record(type, parser, err);
    case AVRO_UNION:
        return parse_union(type, parser, err);
    case AVRO_ARRAY:
        return parse_array(type, parser, err);
    case AVRO_MAP:
        return add_member(type, parser, json_object_get(type->json, "values"), -1, err);
    case AVRO_FIXED:
        return parse_fixed(type, err);
    default:
        type->takes_no_bytes = type->kind == AVRO_NULL;
        return OK;
    }
}

static enum err parse_type(const struct avro_type **type, struct parser *parser, const json_t *json,
                           struct error *err)
{
    const json_t *tag = json_is_object(json) ? json_object_get(json, "type") : json;
    enum avro_kind kind = AVRO_UNION;

    if (!tag || !(json_is_string(tag) || json_is_array(tag) || json_is_object(tag)))
        return error_set(err, ERR_CORRUPT, "its Avro schema has a field without a type");
    if (tag != json && !json_is_string(tag))
        return parse_type(type, parser, tag, err);
    if (json_is_string(tag) && !kind_named(&kind, json_string_value(tag)))
        return find_named(type, parser, json_string_value(tag), err);

    struct avro_type *made = arena_new(parser->arena, struct avro_type);
    TRY_ALLOC(made);
    *made = (struct avro_type){.kind = kind,
                               .logical = json_text_at(json, "logicalType"),
                               .json = json,
                               .expanded_count = 1};
    TRY(parse_details(made, parser, err));
    if (json_text_at(json, "name"))
        TRY_ALLOC(VEC_PUSH(parser->arena, &parser->named, made));
    *type = made;
    return OK;
}

enum err avro_schema_parse(const struct avro_type **type, struct arena *arena, const json_t *json,
                           struct error *err)
{
    struct parser parser = {.arena = arena};

    return parse_type(type, &parser, json, err);
}

const struct avro_type *avro_non_null(const struct avro_type *type)
{
    if (type->kind != AVRO_UNION)
        return type;
    VEC_EACH(branch, &type->members) {
        if (branch->type->kind != AVRO_NULL)
            return branch->type;
    }
    return type;
}

const struct avro_type *avro_field_type(const struct avro_type *record, int32_t id)
{
    VEC_EACH(field, &record->members) {
        if (field->id == id)
            return avro_non_null(field->type);
    }
    return NULL;
}
