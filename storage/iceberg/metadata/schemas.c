/* Updates of a table's schemas. */
#include "storage/iceberg/metadata/private.h"

static const struct definition_list schema_list = {"schema", "schemas", "schema-id", "schema-id",
                                                   "schema-ids"};

enum err builder_schema(const struct schema **schema, const struct metadata_builder *builder,
                        const char *to_do, struct error *err)
{
    /* DuckDB adds a new table's spec before it makes its schema current. */
    *schema = metadata_schema(&builder->next, builder->schema_id == NO_ID ? builder->added_schema_id
                                                                          : builder->schema_id);
    return *schema ? OK : error_set(err, ERR_INVALID, "cannot %s without a schema", to_do);
}

static enum err append_schema(struct metadata_builder *builder, struct schema schema,
                              struct error *err)
{
    json_t *list = builder_array(builder, "schemas");

    TRY_ALLOC(definition_add(list, schema.json, "schema-id", schema.id));
    TRY_ALLOC(json_object_set_new(json_array_get(list, json_array_size(list) - 1), "type",
                                  json_string("struct")) == 0);
    TRY_ALLOC(VEC_PUSH(builder->arena, &builder->next.schemas, schema));
    metadata_raise_counters(builder,
                            &(struct table_counters){.last_column_id = schema.highest_field_id});
    return OK;
}

enum err metadata_put_schema(struct metadata_builder *builder, const struct schema *schema,
                             struct error *err)
{
    const struct schema *namesake = metadata_schema(&builder->next, schema->id);

    if (!namesake)
        return append_schema(builder, *schema, err);
    if (!schema_same(namesake, schema))
        return error_set(err, ERR_CONFLICT, "two different schemas have the id %d", schema->id);
    return OK;
}

static enum err check_format_version(const struct schema *schema, int version, struct error *err)
{
    const struct field *field = schema->newest_feature;

    if (schema->least_format_version <= version)
        return OK;
    return error_set(err, ERR_INVALID,
                     "Invalid schema for v%d: field '%s': %s is not supported until v%d", version,
                     field->name, field->initial_default ? "a non-null default" : field->type.name,
                     schema->least_format_version);
}

enum err update_add_schema(struct metadata_builder *builder, json_t *update, struct error *err)
{
    struct table_counters counters = {0};
    struct schema schema;
    json_t *json;

    TRY(json_get_object(&json, update, "schema", JSON_REQUIRED, err));
    TRY(iceberg_get_id(&counters.last_column_id, update, "last-column-id", JSON_OPTIONAL, err));
    TRY(schema_parse(&schema, builder->arena, json, err));
    TRY(check_format_version(&schema, builder->next.format_version, err));
    metadata_raise_counters(builder, &counters);
    VEC_EACH(known, &builder->next.schemas) {
        if (schema_same(known, &schema)) {
            builder->added_schema_id = known->id;
            return OK;
        }
    }
    schema.id =
        (int32_t)definition_next_id(json_object_get(builder->next.head, "schemas"), "schema-id", 0);
    builder->added_schema_id = schema.id;
    return append_schema(builder, schema, err);
}

enum err update_set_current_schema(struct metadata_builder *builder, json_t *update,
                                   struct error *err)
{
    return builder_choose(&builder->schema_id, builder, &schema_list, builder->added_schema_id,
                          update, err);
}

enum err update_remove_schemas(struct metadata_builder *builder, json_t *update, struct error *err)
{
    size_t kept = 0;

    TRY(builder_discard(builder, &schema_list, builder->schema_id, update, err));
    VEC_EACH(schema, &builder->next.schemas)
        if (definition_find(json_object_get(builder->next.head, "schemas"), "schema-id",
                            schema->id))
            builder->next.schemas.items[kept++] = *schema;
    builder->next.schemas.count = kept;
    return OK;
}
