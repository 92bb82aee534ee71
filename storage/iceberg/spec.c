/* Partition specs, and the transforms that they share with sort orders. */
#include "storage/iceberg/schema.h"

#include <stdlib.h>
#include <strings.h>

#define KIND(kind) (UINT32_C(1) << (kind))
#define TIMESTAMPS                                                                                 \
    (KIND(TYPE_TIMESTAMP) | KIND(TYPE_TIMESTAMPTZ) | KIND(TYPE_TIMESTAMP_NS) |                     \
     KIND(TYPE_TIMESTAMPTZ_NS))
#define DATES (TIMESTAMPS | KIND(TYPE_DATE))
#define TRUNCATED                                                                                  \
    (KIND(TYPE_INT) | KIND(TYPE_LONG) | KIND(TYPE_DECIMAL) | KIND(TYPE_STRING) | KIND(TYPE_BINARY))
#define HASHED (TRUNCATED | DATES | KIND(TYPE_TIME) | KIND(TYPE_UUID) | KIND(TYPE_FIXED))
#define ORDERED                                                                                    \
    (HASHED | KIND(TYPE_BOOLEAN) | KIND(TYPE_FLOAT) | KIND(TYPE_DOUBLE) | KIND(TYPE_UNKNOWN))

static const struct type int_type = {.kind = TYPE_INT, .name = "int"};
static const struct type date_type = {.kind = TYPE_DATE, .name = "date"};
static const struct type unknown_type = {.kind = TYPE_UNKNOWN, .name = "unknown"};

static const struct transform {
    const char *name;
    uint32_t takes;
    bool has_width;
    const struct type *result; /* NULL for the source's */
} transforms[] = {
    [TRANSFORM_UNKNOWN] = {"", UINT32_MAX, false, &unknown_type},
    [TRANSFORM_IDENTITY] = {"identity", ORDERED, false, NULL},
    [TRANSFORM_BUCKET] = {"bucket", HASHED, true, &int_type},
    [TRANSFORM_TRUNCATE] = {"truncate", TRUNCATED, true, NULL},
    [TRANSFORM_YEAR] = {"year", DATES, false, &int_type},
    [TRANSFORM_MONTH] = {"month", DATES, false, &int_type},
    [TRANSFORM_DAY] = {"day", DATES, false, &date_type},
    [TRANSFORM_HOUR] = {"hour", TIMESTAMPS, false, &int_type},
    [TRANSFORM_VOID] = {"void", UINT32_MAX, false, NULL},
};

static enum err parse_width(struct partition_field *field, const char *name, const char *rest,
                            struct error *err)
{
    char *end = NULL;
    long width = *rest ? strtol(rest + 1, &end, 10) : 0;

    if (width <= 0 || width > INT32_MAX || strcmp(end, "]") != 0)
        return error_set(err, ERR_INVALID, "transform '%s' needs a positive number in brackets",
                         name);
    field->width = (int32_t)width;
    return OK;
}

/* Reads the members that partition and sort fields share. */
static enum err parse_transform(struct partition_field *field, const json_t *json,
                                struct error *err)
{
    const char *name;

    TRY(json_get_text(&name, json, "transform", JSON_REQUIRED, err));
    /* Transforms of several columns are not defined yet, so they stay unknown. */
    if (json_array_size(json_object_get(json, "source-ids")) > 1)
        return OK;
    TRY(iceberg_get_id(&field->source_id, json, "source-id", JSON_REQUIRED, err));

    size_t length = strcspn(name, "[");
    for (size_t i = TRANSFORM_IDENTITY; i < COUNT_OF(transforms); i++) {
        if (strncasecmp(name, transforms[i].name, length) != 0 || transforms[i].name[length] ||
            (name[length] && !transforms[i].has_width))
            continue;
        field->transform = (enum transform_kind)i;
        return transforms[i].has_width ? parse_width(field, name, name + length, err) : OK;
    }
    return OK;
}

static struct type result_type(const struct partition_field *field, const struct schema *current,
                               const struct schema *schemas, size_t count)
{
    if (transforms[field->transform].result)
        return *transforms[field->transform].result;

    const struct field *source = current ? schema_field(current, field->source_id) : NULL;
    while (!source && count)
        source = schema_field(&schemas[--count], field->source_id);
    return source ? source->type : unknown_type;
}

enum err partition_spec_parse(struct partition_spec *spec, struct arena *arena, json_t *json,
                              const struct schema *current, const struct schema *schemas,
                              size_t schema_count, struct error *err)
{
    json_t *list;

    *spec = (struct partition_spec){.json = json};
    TRY(iceberg_get_id(&spec->id, json, "spec-id", JSON_OPTIONAL, err));
    TRY(json_get_array(&list, json, "fields", JSON_REQUIRED, err));
    struct partition_field *fields = arena_array(arena, json_array_size(list) + 1, sizeof *fields);
    TRY_ALLOC(spec->fields = fields);
    for (size_t i = 0; i < json_array_size(list); i++, spec->field_count++) {
        const json_t *item = json_array_get(list, i);
        fields[i].id = PARTITION_FIRST_FIELD_ID + (int32_t)i;
        if (json_get_text(&fields[i].name, item, "name", JSON_REQUIRED, err) ||
            iceberg_get_id(&fields[i].id, item, "field-id", JSON_OPTIONAL, err) ||
            parse_transform(&fields[i], item, err))
            return error_wrap(err, "partition spec");
        fields[i].result = result_type(&fields[i], current, schemas, schema_count);
    }
    return OK;
}

bool partition_spec_is_unpartitioned(const struct partition_spec *spec)
{
    for (size_t i = 0; i < spec->field_count; i++)
        if (spec->fields[i].transform != TRANSFORM_VOID)
            return false;
    return true;
}

static enum err check_transform(const json_t *json, const struct schema *schema, struct error *err)
{
    struct partition_field field = {0};

    TRY(parse_transform(&field, json, err));
    if (field.transform == TRANSFORM_VOID || field.transform == TRANSFORM_UNKNOWN)
        return OK;

    const struct field *source = schema_field(schema, field.source_id);
    if (!source)
        return error_set(err, ERR_INVALID, "the schema has no source column with the id %d",
                         field.source_id);
    if (!(transforms[field.transform].takes & KIND(source->type.kind)))
        return error_set(err, ERR_INVALID, "transform '%s' cannot take '%s', which is of type %s",
                         transforms[field.transform].name, source->name, source->type.name);
    return OK;
}

enum err transforms_check(const json_t *fields, const struct schema *schema, struct error *err)
{
    for (size_t i = 0; i < json_array_size(fields); i++)
        TRY(check_transform(json_array_get(fields, i), schema, err));
    return OK;
}
