/* A new table from a create request. Its fields are numbered as Iceberg's Java library numbers
 * them, since engines write their first files before they hear the answer. */
#include "storage/iceberg/metadata/private.h"

enum { DEFAULT_FORMAT_VERSION = 2 };

/* These describe a table, and are not stored as its properties. */
static const char *const reserved_properties[] = {
    "format-version",      "uuid",
    "snapshot-count",      "current-snapshot-summary",
    "current-snapshot-id", "current-snapshot-timestamp-ms",
    "current-schema",      "default-partition-spec",
    "default-sort-order",
};

struct numbering {
    struct arena *arena;
    id_list old_ids; /* the new id of each is its position, from 1 */
};

static bool renumber(json_t *object, const char *key, struct numbering *numbering)
{
    json_t *id = json_object_get(object, key);

    return !id || (VEC_PUSH(numbering->arena, &numbering->old_ids, json_integer_value(id)) &&
                   json_integer_set(id, (json_int_t)numbering->old_ids.count) == 0);
}

/* All the fields of one level come before those below it. The type is known to be well formed. */
static bool renumber_type(json_t *type, struct numbering *numbering)
{
    const json_t *fields = json_object_get(type, "fields");

    if (!json_is_object(type))
        return true;
    for (size_t i = 0; i < json_array_size(fields); i++)
        if (!renumber(json_array_get(fields, i), "id", numbering))
            return false;
    for (size_t i = 0; i < json_array_size(fields); i++)
        if (!renumber_type(json_object_get(json_array_get(fields, i), "type"), numbering))
            return false;
    return renumber(type, "element-id", numbering) && renumber(type, "key-id", numbering) &&
           renumber(type, "value-id", numbering) &&
           renumber_type(json_object_get(type, "element"), numbering) &&
           renumber_type(json_object_get(type, "key"), numbering) &&
           renumber_type(json_object_get(type, "value"), numbering);
}

static enum err translate(json_t *id, const struct numbering *numbering, struct error *err)
{
    if (!json_is_integer(id))
        return error_set(err, ERR_INVALID, "a partition or sort field needs a 'source-id'");
    for (size_t i = 0; i < numbering->old_ids.count; i++) {
        if (numbering->old_ids.items[i] == json_integer_value(id)) {
            json_integer_set(id, (json_int_t)i + 1);
            return OK;
        }
    }
    return error_set(err, ERR_INVALID, "the schema has no source column with the id %lld",
                     json_integer_value(id));
}

static enum err add_schema(struct metadata_builder *builder, struct numbering *numbering,
                           const json_t *request, struct error *err)
{
    struct schema checked;
    json_t *schema;

    TRY(json_get_object(&schema, request, "schema", JSON_REQUIRED, err));
    TRY(schema_parse(&checked, builder->arena, schema, err));
    TRY_ALLOC(schema = json_adopt(builder->arena, json_deep_copy(schema)));
    TRY_ALLOC(renumber_type(schema, numbering));
    const json_t *identifiers = json_object_get(schema, "identifier-field-ids");
    for (size_t i = 0; i < json_array_size(identifiers); i++)
        TRY(translate(json_array_get(identifiers, i), numbering, err));
    TRY(metadata_apply_new(builder, json_pack("{ss sO}", "action", "add-schema", "schema", schema),
                           err));
    builder->schema_id = builder->added_schema_id;
    return OK;
}

/* The fields of the request's spec or sort order, on the new column ids and with none of their own.
 */
static enum err translate_fields(json_t **fields, const struct numbering *numbering,
                                 const json_t *request, const char *key, struct error *err)
{
    json_t *definition = NULL;
    json_t *given = NULL;

    TRY(json_get_object(&definition, request, key, JSON_OPTIONAL, err));
    if (definition)
        TRY(json_get_array(&given, definition, "fields", JSON_REQUIRED, err));
    TRY_ALLOC(*fields = json_adopt(numbering->arena, given ? json_deep_copy(given) : json_array()));
    for (size_t i = 0; i < json_array_size(*fields); i++) {
        TRY(translate(json_object_get(json_array_get(*fields, i), "source-id"), numbering, err));
        json_object_del(json_array_get(*fields, i), "field-id");
    }
    return OK;
}

static enum err add_layout(struct metadata_builder *builder, const struct numbering *numbering,
                           const json_t *request, struct error *err)
{
    json_t *fields;

    TRY(translate_fields(&fields, numbering, request, "partition-spec", err));
    TRY(metadata_apply_new(
        builder, json_pack("{ss s{sO}}", "action", "add-spec", "spec", "fields", fields), err));
    builder->spec_id = builder->added_spec_id;
    TRY(translate_fields(&fields, numbering, request, "write-order", err));
    TRY(metadata_apply_new(
        builder,
        json_pack("{ss s{sO}}", "action", "add-sort-order", "sort-order", "fields", fields), err));
    builder->next.sort_order_id = builder->added_order_id;
    return OK;
}

static enum err add_properties(struct metadata_builder *builder, json_t *given, struct error *err)
{
    json_t *properties = builder_object(builder, "properties");

    TRY_ALLOC(json_object_set_new(properties, "write.parquet.compression-codec",
                                  json_string("zstd")) == 0);
    TRY_ALLOC(!given || json_object_update(properties, given) == 0);
    for (size_t i = 0; i < COUNT_OF(reserved_properties); i++)
        json_object_del(properties, reserved_properties[i]);
    return OK;
}

enum err metadata_create(struct metadata_builder **builder, struct arena *arena,
                         const json_t *request, const char *location, int64_t now_ms,
                         struct error *err)
{
    struct numbering numbering = {.arena = arena};
    int64_t version = DEFAULT_FORMAT_VERSION;
    json_t *properties = NULL;

    TRY(json_get_object(&properties, request, "properties", JSON_OPTIONAL, err));
    TRY(properties_check(properties, err));
    TRY(properties_get_int(&version, properties, "format-version", err));
    TRY(metadata_begin(builder, arena, version == (int)version ? (int)version : 0, now_ms, err));
    TRY(metadata_apply_new(
        *builder, json_pack("{ss ss}", "action", "set-location", "location", location), err));
    TRY(add_schema(*builder, &numbering, request, err));
    TRY(add_layout(*builder, &numbering, request, err));
    return add_properties(*builder, properties, err);
}
