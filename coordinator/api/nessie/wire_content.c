#include "coordinator/api/nessie/wire.h"

#include "base/text.h"

enum { MOST_ID_BYTES = 256 };

static enum err read_id32(int32_t *id, const json_t *object, const char *key, struct error *err)
{
    int64_t number = 0;

    TRY(json_get_int(&number, object, key, JSON_REQUIRED, err));
    if (number < INT32_MIN || number > INT32_MAX)
        return error_set(err, ERR_INVALID, "'%s' must fit in 32 bits", key);
    *id = (int32_t)number;
    return OK;
}

static enum err read_file_and_schema(struct content *content, const json_t *object,
                                     struct error *err)
{
    TRY(json_get_text(&content->location, object, "metadataLocation", JSON_REQUIRED, err));
    if (!*content->location)
        return error_set(err, ERR_INVALID, "'metadataLocation' must not be empty");
    return read_id32(&content->schema_id, object, "schemaId", err);
}

static enum err read_table(struct content *content, struct arena *arena, json_t *object,
                           struct error *err)
{
    (void)arena;
    TRY(read_file_and_schema(content, object, err));
    TRY(json_get_int(&content->snapshot_id, object, "snapshotId", JSON_REQUIRED, err));
    TRY(read_id32(&content->spec_id, object, "specId", err));
    return read_id32(&content->sort_order_id, object, "sortOrderId", err);
}

static enum err keep_text(struct content *content, struct arena *arena, const json_t *object,
                          const char *key, struct error *err)
{
    const char *text = NULL;

    TRY(json_get_text(&text, object, key, JSON_OPTIONAL, err));
    if (!text)
        return OK;
    if (!content->extra)
        content->extra = json_adopt(arena, json_object());
    TRY_ALLOC(json_object_set_new(content->extra, key, json_string(text)) == 0);
    return OK;
}

static enum err read_view(struct content *content, struct arena *arena, json_t *object,
                          struct error *err)
{
    TRY(read_file_and_schema(content, object, err));
    TRY(json_get_int(&content->snapshot_id, object, "versionId", JSON_REQUIRED, err));
    TRY(keep_text(content, arena, object, "sqlText", err));
    return keep_text(content, arena, object, "dialect", err);
}

static enum err read_namespace(struct content *content, struct arena *arena, json_t *object,
                               struct error *err)
{
    const char *key;
    json_t *value;

    (void)arena;
    TRY(json_get_object(&content->extra, object, "properties", JSON_OPTIONAL, err));
    json_object_foreach(content->extra, key, value) {
        if (!json_is_string(value))
            return error_set(err, ERR_INVALID, "the namespace's property '%s' must be a string",
                             key);
    }
    return OK;
}

/* Weir does not look inside it, and keeps every member, the type too. */
static enum err read_other(struct content *content, struct arena *arena, json_t *object,
                           struct error *err)
{
    content->extra = json_adopt(arena, json_copy(object));
    TRY_ALLOC(content->extra);
    json_object_del(content->extra, "id");
    return OK;
}

static const struct content_kind {
    const char *name;
    enum content_type type;
    enum err (*read)(struct content *content, struct arena *arena, json_t *object,
                     struct error *err);
} kinds[] = {
    {"ICEBERG_TABLE", CONTENT_TABLE, read_table},
    {"ICEBERG_VIEW", CONTENT_VIEW, read_view},
    {"NAMESPACE", CONTENT_NAMESPACE, read_namespace},
    {"UDF", CONTENT_OTHER, read_other},
};

enum err nessie_content_read(struct content *content, struct arena *arena, json_t *object,
                             struct error *err)
{
    const char *type;

    *content = (struct content){0};
    TRY(json_get_text(&type, object, "type", JSON_REQUIRED, err));
    TRY(json_get_text(&content->id, object, "id", JSON_OPTIONAL, err));
    if (content->id && (!*content->id || strlen(content->id) > MOST_ID_BYTES))
        return error_set(err, ERR_INVALID, "a content id must have 1 to %d bytes", MOST_ID_BYTES);
    for (const struct content_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        if (text_equal(kind->name, type)) {
            content->type = kind->type;
            return kind->read(content, arena, object, err);
        }
    }
    /* DELTA_LAKE_TABLE among them: no check could read its rows. */
    return error_set(err, ERR_INVALID,
                     "'%s' is not a type of content that Weir keeps; these are: ICEBERG_TABLE, "
                     "ICEBERG_VIEW, NAMESPACE and UDF",
                     type);
}

const char *nessie_content_type(const struct content *content)
{
    const char *stored =
        content->type == CONTENT_OTHER ? json_text_at(content->extra, "type") : NULL;

    for (size_t i = 0; !stored && i < COUNT_OF(kinds); i++) {
        if (kinds[i].type == content->type)
            return kinds[i].name;
    }
    return stored ? stored : "UNKNOWN";
}

static json_t *own_members(const char *name, const struct content *content)
{
    switch (content->type) {
    case CONTENT_TABLE:
        return json_pack("{s:o, s:I, s:i, s:i, s:i}", "metadataLocation",
                         json_text(content->location), "snapshotId",
                         (json_int_t)content->snapshot_id, "schemaId", content->schema_id, "specId",
                         content->spec_id, "sortOrderId", content->sort_order_id);
    case CONTENT_VIEW:
        return json_pack("{s:o, s:I, s:i, s:O*, s:O*}", "metadataLocation",
                         json_text(content->location), "versionId",
                         (json_int_t)content->snapshot_id, "schemaId", content->schema_id,
                         "sqlText", json_object_get(content->extra, "sqlText"), "dialect",
                         json_object_get(content->extra, "dialect"));
    case CONTENT_NAMESPACE:
        return json_pack("{s:o, s:O*}", "elements", nessie_elements_json(name), "properties",
                         content->extra);
    default:
        return json_copy(content->extra);
    }
}

json_t *nessie_content_json(const char *name, const struct content *content)
{
    json_t *object =
        json_pack("{s:s, s:s?}", "type", nessie_content_type(content), "id", content->id);

    json_object_update_new(object, own_members(name, content));
    return object;
}

enum err nessie_value_json(json_t **object, const char *name, struct slice value, struct error *err)
{
    ARENA(scratch);
    struct content content;

    TRY(content_decode(&content, &scratch, value, err));
    *object = content.type == CONTENT_ABSENT ? json_null() : nessie_content_json(name, &content);
    return OK;
}
