/* The REST protocol's requirements. Clients match the words of Iceberg's own server. */
#include "storage/iceberg/metadata/private.h"

#include "base/text.h"

#include <strings.h>

#define FAILED "Requirement failed: "

static enum err require_uuid(const struct table_metadata *metadata, const json_t *requirement,
                             struct error *err)
{
    const char *uuid;

    TRY(json_get_text(&uuid, requirement, "uuid", JSON_REQUIRED, err));
    if (!metadata->uuid || strcasecmp(uuid, metadata->uuid) != 0)
        return error_set(err, ERR_CONFLICT, FAILED "UUID does not match: expected %s != %s", uuid,
                         metadata->uuid ? metadata->uuid : "none");
    return OK;
}

static enum err require_ref(const struct table_metadata *metadata, const json_t *requirement,
                            struct error *err)
{
    int64_t expected = NO_SNAPSHOT;
    const char *name;

    TRY(json_get_text(&name, requirement, "ref", JSON_REQUIRED, err));
    TRY(json_get_int(&expected, requirement, "snapshot-id", JSON_OPTIONAL, err));
    const json_t *ref = metadata ? json_object_get(metadata->refs, name) : NULL;
    int64_t actual = json_int_at(ref, "snapshot-id", NO_SNAPSHOT);
    const char *type = text_equal(json_text_at(ref, "type"), "tag") ? "tag" : "branch";

    if (actual == expected)
        return OK;
    if (!ref)
        return error_set(err, ERR_CONFLICT, FAILED "branch or tag %s is missing, expected %lld",
                         name, (long long)expected);
    if (expected == NO_SNAPSHOT)
        return error_set(err, ERR_CONFLICT, FAILED "%s %s was created concurrently", type, name);
    return error_set(err, ERR_CONFLICT, FAILED "%s %s has changed: expected id %lld != %lld", type,
                     name, (long long)expected, (long long)actual);
}

/* Requirements that a number in the head is still what it was. */
static const struct id_requirement {
    const char *type, *key, *head_key, *what;
} id_requirements[] = {
    {"assert-last-assigned-field-id", "last-assigned-field-id", "last-column-id",
     "last assigned field id"},
    {"assert-current-schema-id", "current-schema-id", "current-schema-id", "current schema"},
    {"assert-last-assigned-partition-id", "last-assigned-partition-id", "last-partition-id",
     "last assigned partition id"},
    {"assert-default-spec-id", "default-spec-id", "default-spec-id", "default partition spec"},
    {"assert-default-sort-order-id", "default-sort-order-id", "default-sort-order-id",
     "default sort order"},
};

static enum err require_id(const struct table_metadata *metadata, const struct id_requirement *kind,
                           const json_t *requirement, struct error *err)
{
    int64_t actual = json_int_at(metadata->head, kind->head_key, NO_ID);
    int64_t expected;

    TRY(json_get_int(&expected, requirement, kind->key, JSON_REQUIRED, err));
    if (actual != expected)
        return error_set(err, ERR_CONFLICT, FAILED "%s changed: expected id %lld != %lld",
                         kind->what, (long long)expected, (long long)actual);
    return OK;
}

enum err metadata_require(const struct table_metadata *metadata, const json_t *requirement,
                          struct error *err)
{
    const char *type;

    if (json_get_text(&type, requirement, "type", JSON_REQUIRED, err))
        return error_wrap(err, "requirement");
    if (text_equal(type, "assert-create"))
        return metadata ? error_set(err, ERR_CONFLICT, FAILED "table already exists") : OK;
    if (text_equal(type, "assert-ref-snapshot-id"))
        return require_ref(metadata, requirement, err);
    if (!metadata)
        return error_set(err, ERR_INVALID, "a commit that creates a table cannot require '%s'",
                         type);
    if (text_equal(type, "assert-table-uuid"))
        return require_uuid(metadata, requirement, err);
    for (size_t i = 0; i < COUNT_OF(id_requirements); i++)
        if (text_equal(type, id_requirements[i].type))
            return require_id(metadata, &id_requirements[i], requirement, err);
    return error_set(err, ERR_INVALID, "'%s' is not a requirement on a table", type);
}
