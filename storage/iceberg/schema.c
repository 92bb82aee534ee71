#include "storage/iceberg/schema.h"

#include "base/text.h"

#include <stdlib.h>
#include <strings.h>

enum { DECIMAL_MAX_PRECISION = 38 };

static const struct primitive {
    const char *name;
    enum type_kind kind;
    int since; /* format version */
} primitives[] = {
    {"long", TYPE_LONG, 1},
    {"string", TYPE_STRING, 1},
    {"int", TYPE_INT, 1},
    {"double", TYPE_DOUBLE, 1},
    {"date", TYPE_DATE, 1},
    {"boolean", TYPE_BOOLEAN, 1},
    {"float", TYPE_FLOAT, 1},
    {"time", TYPE_TIME, 1},
    {"timestamp", TYPE_TIMESTAMP, 1},
    {"timestamptz", TYPE_TIMESTAMPTZ, 1},
    {"uuid", TYPE_UUID, 1},
    {"binary", TYPE_BINARY, 1},
    {"decimal", TYPE_DECIMAL, 1},
    {"fixed", TYPE_FIXED, 1},
    {"timestamp_ns", TYPE_TIMESTAMP_NS, 3},
    {"timestamptz_ns", TYPE_TIMESTAMPTZ_NS, 3},
    {"unknown", TYPE_UNKNOWN, 3},
    {"variant", TYPE_VARIANT, 3},
    {"geometry", TYPE_GEOMETRY, 3},
    {"geography", TYPE_GEOGRAPHY, 3},
};

struct parser {
    struct arena *arena;
    struct schema *schema;
    VEC(int32_t) ids;
};

/* Reads `opening`, a number and any spaces around it; NULL if they are not there. */
static const char *scan_argument(int *number, const char *text, char opening)
{
    char *end;

    if (!text || *text != opening)
        return NULL;
    long value = strtol(text + 1, &end, 10);
    if (end == text + 1 || value < 0 || value > INT32_MAX)
        return NULL;
    *number = (int)value;
    return end + strspn(end, " ");
}

static bool scan_arguments(struct type *type, const char *text)
{
    switch (type->kind) {
    case TYPE_DECIMAL:
        text = scan_argument(&type->scale, scan_argument(&type->precision, text, '('), ',');
        return text_equal(text, ")") && type->precision > 0 &&
               type->precision <= DECIMAL_MAX_PRECISION;
    case TYPE_FIXED:
        return text_equal(scan_argument(&type->length, text, '['), "]");
    case TYPE_GEOMETRY:
    case TYPE_GEOGRAPHY:
        return !*text || (*text == '(' && text_ends_with(text, ")"));
    default:
        return !*text;
    }
}

static void require_version(struct schema *schema, const struct field *field, int version)
{
    if (version > schema->least_format_version) {
        schema->least_format_version = version;
        schema->newest_feature = field;
    }
}

static enum err parse_primitive(struct field *field, struct parser *parser, const char *name,
                                struct error *err)
{
    size_t length = strcspn(name, "([");

    for (const struct primitive *p = primitives; p < primitives + COUNT_OF(primitives); p++) {
        if (strncasecmp(name, p->name, length) != 0 || p->name[length])
            continue;
        field->type = (struct type){.kind = p->kind, .name = name};
        require_version(parser->schema, field, p->since);
        if (scan_arguments(&field->type, name + length))
            return OK;
    }
    return error_set(err, ERR_INVALID, "'%s' is not an Iceberg type", name);
}

static enum err parse_id(struct field *field, struct parser *parser, const json_t *json,
                         const char *key, struct error *err)
{
    TRY(iceberg_get_id(&field->id, json, key, JSON_REQUIRED, err));
    TRY_ALLOC(VEC_PUSH(parser->arena, &parser->ids, field->id));
    if (field->id > parser->schema->highest_field_id)
        parser->schema->highest_field_id = field->id;
    return OK;
}

static enum err parse_type(struct field *field, struct parser *parser, const json_t *json,
                           struct error *err);

static const json_t *unless_null(const json_t *value)
{
    return json_is_null(value) ? NULL : value;
}

static enum err parse_field(struct field *field, struct parser *parser, const json_t *json,
                            struct error *err)
{
    TRY(json_get_text(&field->name, json, "name", JSON_REQUIRED, err));
    field->doc = json_text_at(json, "doc");
    field->initial_default = unless_null(json_object_get(json, "initial-default"));
    field->write_default = unless_null(json_object_get(json, "write-default"));
    if (parse_id(field, parser, json, "id", err) ||
        json_get_bool(&field->required, json, "required", JSON_REQUIRED, err) ||
        parse_type(field, parser, json_object_get(json, "type"), err))
        return error_wrap(err, "field '%s'", field->name);
    if (field->initial_default)
        require_version(parser->schema, field, 3);
    return OK;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static enum err check_names(const struct type *type, struct arena *arena, struct error *err)
{
    const char **names = (const char **)arena_array(arena, type->field_count + 1, sizeof *names);

    TRY_ALLOC(names);
    for (size_t i = 0; i < type->field_count; i++)
        names[i] = type->fields[i].name;
    qsort((void *)names, type->field_count, sizeof *names, compare_names);
    for (size_t i = 1; i < type->field_count; i++)
        if (strcmp(names[i - 1], names[i]) == 0)
            return error_set(err, ERR_INVALID, "two fields are named '%s'", names[i]);
    return OK;
}

static enum err parse_struct(struct type *type, const struct field *parent, struct parser *parser,
                             const json_t *json, struct error *err)
{
    json_t *list;

    TRY(json_get_array(&list, json, "fields", JSON_REQUIRED, err));
    size_t count = json_array_size(list);
    struct field *fields = arena_array(parser->arena, count + 1, sizeof *fields);
    TRY_ALLOC(fields);
    *type = (struct type){TYPE_STRUCT, "struct", .fields = fields, .field_count = count};
    for (size_t i = 0; i < count; i++) {
        fields[i].parent = parent;
        TRY(parse_field(&fields[i], parser, json_array_get(list, i), err));
    }
    return check_names(type, parser->arena, err);
}

/* The members that describe a list's element, or a map's key or value. */
struct part {
    const char *name, *id, *required;
};

static const struct part list_parts[] = {{"element", "element-id", "element-required"}};
static const struct part map_parts[] = {{"key", "key-id", NULL},
                                        {"value", "value-id", "value-required"}};

static enum err parse_parts(struct field *parent, struct parser *parser, const json_t *json,
                            const struct part *parts, struct error *err)
{
    size_t count = parent->type.field_count;
    struct field *fields = arena_array(parser->arena, count, sizeof *fields);

    TRY_ALLOC(parent->type.fields = fields);
    for (size_t i = 0; i < count; i++) {
        fields[i] = (struct field){.name = parts[i].name, .required = true, .parent = parent};
        TRY(parse_id(&fields[i], parser, json, parts[i].id, err));
        if (parts[i].required)
            TRY(json_get_bool(&fields[i].required, json, parts[i].required, JSON_REQUIRED, err));
        TRY(parse_type(&fields[i], parser, json_object_get(json, parts[i].name), err));
    }
    return OK;
}

static enum err parse_type(struct field *field, struct parser *parser, const json_t *json,
                           struct error *err)
{
    if (json_is_string(json))
        return parse_primitive(field, parser, json_string_value(json), err);

    const char *kind = json_text_at(json, "type");
    if (text_equal(kind, "struct"))
        return parse_struct(&field->type, field, parser, json, err);
    if (text_equal(kind, "list")) {
        field->type = (struct type){TYPE_LIST, kind, .field_count = COUNT_OF(list_parts)};
        return parse_parts(field, parser, json, list_parts, err);
    }
    if (text_equal(kind, "map")) {
        field->type = (struct type){TYPE_MAP, kind, .field_count = COUNT_OF(map_parts)};
        return parse_parts(field, parser, json, map_parts, err);
    }
    return error_set(err, ERR_INVALID, "its type must be a name, a struct, a list or a map");
}

static int compare_ids(const void *a, const void *b)
{
    int32_t left = *(const int32_t *)a;
    int32_t right = *(const int32_t *)b;

    return (left > right) - (left < right);
}

static enum err check_ids(struct parser *parser, struct error *err)
{
    if (parser->ids.count)
        qsort(parser->ids.items, parser->ids.count, sizeof(int32_t), compare_ids);
    for (size_t i = 1; i < parser->ids.count; i++)
        if (parser->ids.items[i - 1] == parser->ids.items[i])
            return error_set(err, ERR_INVALID, "two fields have the id %d", parser->ids.items[i]);
    return OK;
}

static enum err check_identifiers(const struct schema *schema, struct error *err)
{
    json_t *ids = NULL;

    TRY(json_get_array(&ids, schema->json, "identifier-field-ids", JSON_OPTIONAL, err));
    for (size_t i = 0; i < json_array_size(ids); i++) {
        json_int_t id = json_integer_value(json_array_get(ids, i));
        const struct field *field = id == (int32_t)id ? schema_field(schema, (int32_t)id) : NULL;
        if (!field || !field->required || type_is_nested(&field->type))
            return error_set(err, ERR_INVALID,
                             "identifier field %lld is not a required field of a primitive type",
                             id);
    }
    return OK;
}

enum err schema_parse(struct schema *schema, struct arena *arena, json_t *json, struct error *err)
{
    struct parser parser = {.arena = arena, .schema = schema};
    struct type root;

    *schema = (struct schema){.json = json, .least_format_version = 1};
    if (iceberg_get_id(&schema->id, json, "schema-id", JSON_OPTIONAL, err) ||
        parse_struct(&root, NULL, &parser, json, err) || check_ids(&parser, err))
        return error_wrap(err, "schema");
    schema->fields = root.fields;
    schema->field_count = root.field_count;
    return check_identifiers(schema, err);
}

enum err iceberg_get_id(int32_t *id, const json_t *object, const char *key,
                        enum json_presence presence, struct error *err)
{
    int64_t wide = *id;

    TRY(json_get_int(&wide, object, key, presence, err));
    if (wide < -1 || wide >= INT32_MAX)
        return error_set(err, ERR_INVALID, "'%s' is out of range: %lld", key, (long long)wide);
    *id = (int32_t)wide;
    return OK;
}
