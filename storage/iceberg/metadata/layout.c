/* Updates of a table's partition specs and sort orders. */
#include "storage/iceberg/metadata/private.h"

#include "base/text.h"

static const struct definition_list spec_list = {"partition spec", "partition-specs", "spec-id",
                                                 "spec-id", "spec-ids"};
static const struct definition_list order_list = {"sort order", "sort-orders", "order-id",
                                                  "sort-order-id", NULL};

static const char *const spec_members[] = {"source-id", "source-ids", "transform",
                                           "name",      "field-id",   NULL};
static const char *const unnumbered_spec_members[] = {"source-id", "source-ids", "transform",
                                                      "name", NULL};
static const char *const order_members[] = {"source-id", "source-ids", "transform",
                                            "direction", "null-order", NULL};

static bool same_fields(const json_t *definition, const json_t *other, const char *const *members)
{
    const json_t *a = json_object_get(definition, "fields");
    const json_t *b = json_object_get(other, "fields");

    for (size_t i = 0; i < json_array_size(a); i++) {
        for (const char *const *key = members; *key; key++) {
            const json_t *left = json_object_get(json_array_get(a, i), *key);
            const json_t *right = json_object_get(json_array_get(b, i), *key);
            if (left != right && !json_equal(left, right))
                return false;
        }
    }
    return json_array_size(a) == json_array_size(b);
}

/* The id of an equal definition, or NO_ID. */
static int32_t find_same(const struct metadata_builder *builder, const struct definition_list *list,
                         const json_t *definition, const char *const *members)
{
    const json_t *known = json_object_get(builder->next.head, list->key);

    for (size_t i = 0; i < json_array_size(known); i++)
        if (same_fields(json_array_get(known, i), definition, members))
            return (int32_t)json_int_at(json_array_get(known, i), list->id_key, NO_ID);
    return NO_ID;
}

static int32_t next_id(const struct metadata_builder *builder, const struct definition_list *list,
                       int32_t least)
{
    return (int32_t)definition_next_id(json_object_get(builder->next.head, list->key), list->id_key,
                                       least);
}

static enum err put(struct metadata_builder *builder, const struct definition_list *list,
                    json_t *definition, int32_t id, const char *const *members, struct error *err)
{
    const json_t *namesake =
        definition_find(json_object_get(builder->next.head, list->key), list->id_key, id);

    if (!namesake)
        TRY_ALLOC(definition_add(builder_array(builder, list->key), definition, list->id_key, id));
    else if (!same_fields(namesake, definition, members))
        return error_set(err, ERR_CONFLICT, "two different %ss have the id %d", list->noun, id);
    return OK;
}

enum err metadata_put_spec(struct metadata_builder *builder, const struct partition_spec *spec,
                           struct error *err)
{
    for (size_t i = 0; i < spec->field_count; i++)
        metadata_raise_counters(builder,
                                &(struct table_counters){.last_partition_id = spec->fields[i].id});
    return put(builder, &spec_list, spec->json, spec->id, spec_members, err);
}

enum err metadata_put_sort_order(struct metadata_builder *builder, json_t *order, struct error *err)
{
    int32_t id = NO_ID;

    TRY(iceberg_get_id(&id, order, "order-id", JSON_REQUIRED, err));
    return put(builder, &order_list, order, id, order_members, err);
}

/* A request may leave the ids of partition fields to the server. */
static enum err number_fields(json_t *spec, const struct metadata_builder *builder,
                              struct error *err)
{
    const json_t *fields = json_object_get(spec, "fields");
    int64_t next =
        builder->next.format_version == 1
            ? PARTITION_FIRST_FIELD_ID
            : definition_next_id(fields, "field-id", builder->next.counters.last_partition_id + 1);

    for (size_t i = 0; i < json_array_size(fields); i++) {
        json_t *field = json_array_get(fields, i);
        if (json_is_object(field) && json_int_at(field, "field-id", NO_ID) == NO_ID)
            TRY_ALLOC(json_object_set_new(field, "field-id", json_integer(next++)) == 0);
    }
    return OK;
}

static enum err check_spec(const struct partition_spec *spec, int format_version, struct error *err)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        const struct partition_field *field = &spec->fields[i];
        if (format_version == 1 && field->id != PARTITION_FIRST_FIELD_ID + (int32_t)i)
            return error_set(err, ERR_INVALID,
                             "format version 1 needs partition field ids in sequence from 1000");
        for (const struct partition_field *earlier = spec->fields; earlier < field; earlier++)
            if (earlier->id == field->id || text_equal(earlier->name, field->name))
                return error_set(err, ERR_INVALID, "partition field '%s' repeats a name or an id",
                                 field->name);
    }
    return OK;
}

enum err update_add_spec(struct metadata_builder *builder, json_t *update, struct error *err)
{
    const struct schema *schema;
    struct partition_spec spec;
    json_t *json;

    TRY(json_get_object(&json, update, "spec", JSON_REQUIRED, err));
    TRY(builder_schema(&schema, builder, "add a partition spec", err));
    TRY_ALLOC(json = json_adopt(builder->arena, json_deep_copy(json)));
    TRY(number_fields(json, builder, err));
    TRY(partition_spec_parse(&spec, builder->arena, json, schema, NULL, 0, err));
    builder->added_spec_id = find_same(builder, &spec_list, json, unnumbered_spec_members);
    if (builder->added_spec_id != NO_ID)
        return OK;
    TRY(transforms_check(json_object_get(json, "fields"), schema, err));
    TRY(check_spec(&spec, builder->next.format_version, err));
    spec.id = builder->added_spec_id = next_id(builder, &spec_list, 0);
    return metadata_put_spec(builder, &spec, err);
}

enum err update_set_default_spec(struct metadata_builder *builder, json_t *update,
                                 struct error *err)
{
    return builder_choose(&builder->spec_id, builder, &spec_list, builder->added_spec_id, update,
                          err);
}

enum err update_remove_specs(struct metadata_builder *builder, json_t *update, struct error *err)
{
    return builder_discard(builder, &spec_list, builder->spec_id, update, err);
}

static enum err check_directions(const json_t *fields, struct error *err)
{
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const char *direction = json_text_at(json_array_get(fields, i), "direction");
        const char *nulls = json_text_at(json_array_get(fields, i), "null-order");
        if (!text_equal(direction, "asc") && !text_equal(direction, "desc"))
            return error_set(err, ERR_INVALID, "'direction' must be 'asc' or 'desc'");
        if (!text_equal(nulls, "nulls-first") && !text_equal(nulls, "nulls-last"))
            return error_set(err, ERR_INVALID,
                             "'null-order' must be 'nulls-first' or 'nulls-last'");
    }
    return OK;
}

enum err update_add_sort_order(struct metadata_builder *builder, json_t *update, struct error *err)
{
    const struct schema *schema;
    json_t *order;
    json_t *fields;

    TRY(json_get_object(&order, update, "sort-order", JSON_REQUIRED, err));
    TRY(json_get_array(&fields, order, "fields", JSON_REQUIRED, err));
    TRY(builder_schema(&schema, builder, "add a sort order", err));
    builder->added_order_id = find_same(builder, &order_list, order, order_members);
    if (builder->added_order_id != NO_ID)
        return OK;
    TRY(transforms_check(fields, schema, err));
    TRY(check_directions(fields, err));
    /* The id 0 is kept for no order. */
    builder->added_order_id = json_array_size(fields) ? next_id(builder, &order_list, 1) : 0;
    return put(builder, &order_list, order, builder->added_order_id, order_members, err);
}

enum err update_set_default_sort_order(struct metadata_builder *builder, json_t *update,
                                       struct error *err)
{
    return builder_choose(&builder->next.sort_order_id, builder, &order_list,
                          builder->added_order_id, update, err);
}
