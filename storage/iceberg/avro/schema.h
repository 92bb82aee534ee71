/* Avro schemas, with the field ids that Iceberg adds to them.
 *
 * A schema comes from a file that anyone may have written. It is accepted only if decoding any
 * value takes time in proportion to the bytes that the value occupies. */
#pragma once

#include "base/json.h"

/* The most types in a schema once its names are expanded, and their deepest nesting. */
enum { AVRO_MAX_TYPES = 2000, AVRO_MAX_DEPTH = 32 };

enum avro_kind {
    AVRO_NULL,
    AVRO_BOOLEAN,
    AVRO_INT,
    AVRO_LONG,
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_BYTES,
    AVRO_STRING,
    AVRO_FIXED,
    AVRO_ENUM,
    AVRO_RECORD,
    AVRO_ARRAY,
    AVRO_MAP,
    AVRO_UNION,
};

struct avro_field {
    int32_t id; /* -1 if it has none */
    const struct avro_type *type;
};

struct avro_type {
    enum avro_kind kind;
    const char *logical; /* or NULL */
    size_t size;         /* AVRO_FIXED */
    /* A record's fields, a union's branches, or the one type that an array or a map holds. */
    VEC(struct avro_field) members;
    const json_t *json;

    size_t expanded_count, height;
    bool takes_no_bytes;
};

/* Borrows `json`. A type that contains itself is ERR_CORRUPT, like any other fault. */
enum err avro_schema_parse(const struct avro_type **type, struct arena *arena, const json_t *json,
                           struct error *err) MUST_CHECK;

/* The type itself or, of a union, its first branch that is not null. */
const struct avro_type *avro_non_null(const struct avro_type *type);
/* The type of a record's field, or NULL. */
const struct avro_type *avro_field_type(const struct avro_type *record, int32_t id);
