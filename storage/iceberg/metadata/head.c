/* The members of a metadata file that are kept as JSON. */
#include "storage/iceberg/metadata/private.h"

static bool is_absent(const json_t *head, const char *key)
{
    const json_t *member = json_object_get(head, key);

    return !member || json_is_null(member);
}

/* Steals `value`. */
static bool set_default(json_t *head, const char *key, json_t *value)
{
    if (is_absent(head, key))
        return json_object_set_new(head, key, value) == 0;
    json_decref(value);
    return true;
}

/* Version 1 may have one schema and one spec in place of lists, and partition fields without ids.
 */
static enum err lift_version_1(json_t *head, struct error *err)
{
    json_t *schema = json_object_get(head, "schema");
    json_t *fields = json_object_get(head, "partition-spec");

    if (json_is_object(schema)) {
        TRY_ALLOC(set_default(schema, "schema-id", json_integer(0)));
        TRY_ALLOC(set_default(head, "schemas", json_pack("[O]", schema)));
        TRY_ALLOC(set_default(head, "current-schema-id",
                              json_integer(json_int_at(schema, "schema-id", 0))));
    }
    if (json_is_array(fields)) {
        TRY_ALLOC(set_default(head, "partition-specs",
                              json_pack("[{si sO}]", "spec-id", 0, "fields", fields)));
        TRY_ALLOC(set_default(head, "default-spec-id", json_integer(0)));
    }
    return OK;
}

static enum err number_partition_fields(json_t *head, struct error *err)
{
    const json_t *specs = json_object_get(head, "partition-specs");
    int64_t next = PARTITION_FIRST_FIELD_ID;

    for (size_t i = 0; i < json_array_size(specs); i++) {
        const json_t *fields = json_object_get(json_array_get(specs, i), "fields");
        for (size_t at = 0; at < json_array_size(fields); at++)
            if (json_is_object(json_array_get(fields, at)))
                TRY_ALLOC(set_default(json_array_get(fields, at), "field-id",
                                      json_integer(PARTITION_FIRST_FIELD_ID + (json_int_t)at)));
        next = definition_next_id(fields, "field-id", next);
    }
    TRY_ALLOC(set_default(head, "last-partition-id", json_integer(next - 1)));
    return OK;
}

/* Readers take a table's state from either, so the two must agree. */
static enum err match_main_to_current(json_t *head, struct error *err)
{
    int64_t current = NO_SNAPSHOT;
    json_t *refs;

    TRY(json_get_int(&current, head, "current-snapshot-id", JSON_OPTIONAL, err));
    TRY(json_get_object(&refs, head, "refs", JSON_REQUIRED, err));
    if (current != NO_SNAPSHOT)
        TRY_ALLOC(set_default(
            refs, MAIN_BRANCH,
            json_pack("{sI ss}", "snapshot-id", (json_int_t)current, "type", "branch")));
    if (json_int_at(json_object_get(refs, MAIN_BRANCH), "snapshot-id", NO_SNAPSHOT) != current)
        return error_set(err, ERR_INVALID, "'current-snapshot-id' and the ref 'main' disagree");
    return OK;
}

enum err head_normalise(json_t *head, struct error *err)
{
    int64_t version;

    TRY(json_get_int(&version, head, "format-version", JSON_REQUIRED, err));
    if (version < 1 || version > METADATA_MAX_FORMAT_VERSION)
        return error_set(err, ERR_UNSUPPORTED, "format version %lld is not one of 1 to %d",
                         (long long)version, METADATA_MAX_FORMAT_VERSION);
    if (version == 1)
        TRY(lift_version_1(head, err));
    json_object_del(head, "schema");
    json_object_del(head, "partition-spec");
    TRY_ALLOC(set_default(head, "sort-orders", json_pack("[{si s[]}]", "order-id", 0, "fields")));
    TRY_ALLOC(set_default(head, "default-sort-order-id", json_integer(0)));
    TRY_ALLOC(set_default(head, "properties", json_object()));
    TRY_ALLOC(set_default(head, "refs", json_object()));
    TRY(number_partition_fields(head, err));
    return match_main_to_current(head, err);
}

static enum err index_counters(struct table_counters *counters, const json_t *head,
                               struct error *err)
{
    TRY(json_get_int(&counters->last_sequence_number, head, "last-sequence-number", JSON_OPTIONAL,
                     err));
    TRY(json_get_int(&counters->next_row_id, head, "next-row-id", JSON_OPTIONAL, err));
    TRY(iceberg_get_id(&counters->last_column_id, head, "last-column-id", JSON_REQUIRED, err));
    return iceberg_get_id(&counters->last_partition_id, head, "last-partition-id", JSON_REQUIRED,
                          err);
}

static enum err index_schemas(struct table_metadata *metadata, struct arena *own, struct error *err)
{
    json_t *list;
    int32_t current = NO_ID;

    TRY(json_get_array(&list, metadata->head, "schemas", JSON_REQUIRED, err));
    TRY(iceberg_get_id(&current, metadata->head, "current-schema-id", JSON_REQUIRED, err));
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct schema schema;
        TRY(schema_parse(&schema, own, json_array_get(list, i), err));
        if (metadata_schema(metadata, schema.id))
            return error_set(err, ERR_INVALID, "two schemas have the id %d", schema.id);
        TRY_ALLOC(VEC_PUSH(own, &metadata->schemas, schema));
    }
    metadata->schema = metadata_schema(metadata, current);
    return metadata->schema
               ? OK
               : error_set(err, ERR_INVALID, "the current schema, %d, is missing", current);
}

static enum err index_specs(struct table_metadata *metadata, struct arena *own, struct error *err)
{
    json_t *list;
    int32_t current = NO_ID;

    TRY(json_get_array(&list, metadata->head, "partition-specs", JSON_REQUIRED, err));
    TRY(iceberg_get_id(&current, metadata->head, "default-spec-id", JSON_REQUIRED, err));
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct partition_spec spec;
        TRY(partition_spec_parse(&spec, own, json_array_get(list, i), metadata->schema,
                                 metadata->schemas.items, metadata->schemas.count, err));
        if (metadata_spec(metadata, spec.id))
            return error_set(err, ERR_INVALID, "two partition specs have the id %d", spec.id);
        TRY_ALLOC(VEC_PUSH(own, &metadata->specs, spec));
    }
    metadata->spec = metadata_spec(metadata, current);
    return metadata->spec
               ? OK
               : error_set(err, ERR_INVALID, "the default partition spec, %d, is missing", current);
}

static enum err index_refs(struct table_metadata *metadata, struct error *err)
{
    const char *name;
    json_t *ref;

    TRY(json_get_object(&metadata->refs, metadata->head, "refs", JSON_REQUIRED, err));
    json_object_foreach(metadata->refs, name, ref)
        if (!metadata_ref(metadata, name))
            return error_set(err, ERR_INVALID, "the snapshot of the ref '%s' is missing", name);
    metadata->current = metadata_ref(metadata, MAIN_BRANCH);
    return OK;
}

enum err head_index(struct table_metadata *metadata, struct arena *own, struct error *err)
{
    const json_t *head = metadata->head;

    metadata->format_version = (int)json_int_at(head, "format-version", 0);
    TRY(json_get_text(&metadata->uuid, head, "table-uuid",
                      metadata->format_version > 1 ? JSON_REQUIRED : JSON_OPTIONAL, err));
    TRY(json_get_text(&metadata->location, head, "location", JSON_REQUIRED, err));
    TRY(json_get_int(&metadata->last_updated_ms, head, "last-updated-ms", JSON_REQUIRED, err));
    TRY(json_get_object(&metadata->properties, head, "properties", JSON_REQUIRED, err));
    TRY(properties_check(metadata->properties, err));
    TRY(json_get_array(&metadata->sort_orders, head, "sort-orders", JSON_REQUIRED, err));
    TRY(iceberg_get_id(&metadata->sort_order_id, head, "default-sort-order-id", JSON_REQUIRED,
                       err));
    TRY(index_counters(&metadata->counters, head, err));
    TRY(index_schemas(metadata, own, err));
    TRY(index_specs(metadata, own, err));
    return index_refs(metadata, err);
}
