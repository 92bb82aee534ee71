#include "coordinator/api/nessie/wire.h"

#include "base/clock.h"
#include "base/text.h"

#define AUTHOR "nessie.author"
#define AUTHOR_TIME "nessie.author-time"
#define SIGNED_OFF_BY "nessie.signed-off-by"

static enum err add_value(property_list *properties, struct arena *arena, const char *key,
                          const json_t *value, struct error *err)
{
    if (!json_is_string(value))
        return error_set(err, ERR_INVALID, "in 'commitMeta', the values of '%s' must be strings",
                         key);
    TRY_ALLOC(VEC_PUSH(arena, properties, (struct property){key, json_string_value(value)}));
    return OK;
}

/* A string, a list of them, or nothing. */
static enum err add_values(property_list *properties, struct arena *arena, const char *key,
                           const json_t *values, struct error *err)
{
    if (values && !json_is_null(values) && !json_is_array(values))
        return add_value(properties, arena, key, values, err);
    for (size_t i = 0; i < json_array_size(values); i++)
        TRY(add_value(properties, arena, key, json_array_get(values, i), err));
    return OK;
}

/* Clients send the list of version 2, the single value of version 1, or both. */
static json_t *either(const json_t *meta, const char *plural, const char *singular)
{
    json_t *values = json_object_get(meta, plural);

    return values && !json_is_null(values) ? values : json_object_get(meta, singular);
}

static enum err add_author_time(property_list *properties, struct arena *arena, const json_t *meta,
                                struct error *err)
{
    const char *text = NULL;
    int64_t time_us;

    TRY(json_get_text(&text, meta, "authorTime", JSON_OPTIONAL, err));
    if (text && !clock_parse(&time_us, NULL, text))
        return error_set(err, ERR_INVALID,
                         "'authorTime' must be a time such as 2026-03-01T12:00:00Z");
    return add_values(properties, arena, AUTHOR_TIME, json_object_get(meta, "authorTime"), err);
}

enum err nessie_meta_read(const char **message, property_list *properties, struct arena *arena,
                          const json_t *meta, struct error *err)
{
    json_t *given = either(meta, "allProperties", "properties");
    const char *key, *text = NULL;
    json_t *values;

    if (!meta)
        return OK;
    TRY(json_get_text(&text, meta, "message", JSON_OPTIONAL, err));
    if (text && *text)
        *message = text;
    TRY(add_values(properties, arena, AUTHOR, either(meta, "authors", "author"), err));
    TRY(add_values(properties, arena, SIGNED_OFF_BY, either(meta, "allSignedOffBy", "signedOffBy"),
                   err));
    TRY(add_author_time(properties, arena, meta, err));
    if (given && !json_is_null(given) && !json_is_object(given))
        return error_set(err, ERR_INVALID, "the properties in 'commitMeta' must be an object");
    json_object_foreach(given, key, values)
        TRY(add_values(properties, arena, key, values, err));
    return OK;
}

/* The list in `meta` that shows a property's values. */
static json_t *list_for(json_t *meta, const char *key)
{
    json_t *properties = json_object_get(meta, "allProperties");

    if (text_equal(key, AUTHOR))
        return json_object_get(meta, "authors");
    if (text_equal(key, SIGNED_OFF_BY))
        return json_object_get(meta, "allSignedOffBy");
    if (!json_object_get(properties, key))
        json_object_set_new(properties, key, json_array());
    return json_object_get(properties, key);
}

static json_t *parents_json(const struct commit *commit, bool all_parents)
{
    size_t shown = all_parents ? COMMIT_MAX_PARENTS : 1;
    json_t *parents = json_array();

    for (size_t i = 0; i < commit->parent_count && i < shown; i++)
        json_array_append_new(parents, json_string(oid_hex(&commit->parents[i].id).text));
    return parents;
}

json_t *nessie_meta_json(const struct commit *commit, bool all_parents)
{
    const char *author_time = commit_property(commit, AUTHOR_TIME);
    int64_t authored_us;

    if (!author_time || !clock_parse(&authored_us, NULL, author_time))
        authored_us = commit->time_us;

    json_t *meta = json_pack(
        "{s:s, s:o, s:[], s:[], s:o, s:s, s:s, s:{}, s:o}", "hash", oid_hex(&commit->link.id).text,
        "committer", json_text(commit->author), "authors", "allSignedOffBy", "message",
        json_text(commit->message ? commit->message : ""), "commitTime",
        clock_format(commit->time_us).text, "authorTime", clock_format(authored_us).text,
        "allProperties", "parentCommitHashes", parents_json(commit, all_parents));
    VEC_EACH(property, &commit->properties) {
        if (!text_equal(property->key, AUTHOR_TIME))
            json_array_append_new(list_for(meta, property->key), json_text(property->value));
    }
    if (commit->author && !commit_property(commit, AUTHOR))
        json_array_append_new(list_for(meta, AUTHOR), json_text(commit->author));
    return meta;
}
