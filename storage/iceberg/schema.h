/* Iceberg's schemas, partition specs and name mappings, typed and found by field id.
 *
 * Each is parsed into an arena and borrows the JSON that it came from. */
#pragma once

#include "base/json.h"

enum type_kind {
    TYPE_UNKNOWN, /* format version 3's column of nulls, and the result of an unknown transform */
    TYPE_BOOLEAN,
    TYPE_INT,
    TYPE_LONG,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_DECIMAL,
    TYPE_DATE,
    TYPE_TIME,
    TYPE_TIMESTAMP,
    TYPE_TIMESTAMPTZ,
    TYPE_TIMESTAMP_NS,
    TYPE_TIMESTAMPTZ_NS,
    TYPE_STRING,
    TYPE_UUID,
    TYPE_FIXED,
    TYPE_BINARY,
    TYPE_VARIANT,
    TYPE_GEOMETRY,
    TYPE_GEOGRAPHY,
    TYPE_STRUCT,
    TYPE_LIST,
    TYPE_MAP,
};

struct type {
    enum type_kind kind;
    const char *name;     /* as Iceberg writes it: "long", "decimal(9, 2)", "struct" */
    int precision, scale; /* TYPE_DECIMAL */
    int length;           /* TYPE_FIXED */
    /* A struct's fields, a list's `element`, or a map's `key` and `value`. */
    const struct field *fields;
    size_t field_count;
};

struct field {
    int32_t id;
    const char *name;
    bool required;
    struct type type;
    const char *doc;                               /* or NULL */
    const json_t *initial_default, *write_default; /* in Iceberg's JSON form, or NULL */
    const struct field *parent;                    /* NULL for a column */
};

struct schema {
    int32_t id;
    const struct field *fields; /* the columns */
    size_t field_count;
    int32_t highest_field_id;
    int least_format_version;           /* that allows its types and defaults */
    const struct field *newest_feature; /* the field that needs that version, if it is above 1 */
    json_t *json;
};

/* ERR_INVALID for an unknown type, or an id or a name that is used twice. */
enum err schema_parse(struct schema *schema, struct arena *arena, json_t *json, struct error *err)
    MUST_CHECK;
/* At any depth; NULL if there is none. */
const struct field *schema_field(const struct schema *schema, int32_t id);
/* One of `fields` by name: an exact match, or else the only one that differs by letter case. */
const struct field *field_named(const struct field *fields, size_t count, const char *name);
/* Adds the names from the column down to `field`, joined by dots. */
void field_add_path(struct buf *out, const struct field *field);
/* Whether they have the same fields and identifier fields; their own ids may differ. */
bool schema_same(const struct schema *a, const struct schema *b);
bool type_is_nested(const struct type *type);

/* As json_get_int(), for the ids of fields, schemas, specs and sort orders. -1 is allowed. */
enum err iceberg_get_id(int32_t *id, const json_t *object, const char *key,
                        enum json_presence presence, struct error *err) MUST_CHECK;

enum transform_kind {
    TRANSFORM_UNKNOWN,
    TRANSFORM_IDENTITY,
    TRANSFORM_BUCKET,
    TRANSFORM_TRUNCATE,
    TRANSFORM_YEAR,
    TRANSFORM_MONTH,
    TRANSFORM_DAY,
    TRANSFORM_HOUR,
    TRANSFORM_VOID,
};

enum { PARTITION_FIRST_FIELD_ID = 1000 };

struct partition_field {
    int32_t id, source_id;
    const char *name;
    enum transform_kind transform;
    int32_t width; /* of a bucket or truncate */
    /* Of the partition value: TYPE_DATE for a day, TYPE_UNKNOWN if no schema has the source. */
    struct type result;
};

struct partition_spec {
    int32_t id;
    const struct partition_field *fields;
    size_t field_count;
    json_t *json; /* {"spec-id", "fields"} */
};

/* A source is looked up in `current` first and then in `schemas`, last to first. */
enum err partition_spec_parse(struct partition_spec *spec, struct arena *arena, json_t *json,
                              const struct schema *current, const struct schema *schemas,
                              size_t schema_count, struct error *err) MUST_CHECK;
/* ERR_INVALID unless each of `fields`, of a spec or a sort order, has a source in `schema` that its
 * transform can take. */
enum err transforms_check(const json_t *fields, const struct schema *schema, struct error *err)
    MUST_CHECK;
/* It has no field but void ones. */
bool partition_spec_is_unpartitioned(const struct partition_spec *spec);

/* Gives ids to the columns of files that have none. */
struct name_mapping {
    const struct mapped_field *fields;
    size_t field_count;
};

struct mapped_field {
    int32_t id; /* -1 if these names map to no field */
    text_list names;
    struct name_mapping nested;
};

#define NAME_MAPPING_PROPERTY "schema.name-mapping.default"

/* From the property's text; NULL gives an empty mapping. */
enum err name_mapping_parse(struct name_mapping *mapping, struct arena *arena, const char *text,
                            struct error *err) MUST_CHECK;
/* At this level, or NULL. */
const struct mapped_field *name_mapping_named(const struct name_mapping *mapping, const char *name);
/* At any depth, or NULL. */
const struct mapped_field *name_mapping_field(const struct name_mapping *mapping, int32_t id);
