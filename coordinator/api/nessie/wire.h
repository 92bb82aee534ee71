/* Nessie's keys, contents, commit metadata and errors, to and from Weir's own types.
 *
 * The *_json() functions return new references, and leave a lack of memory to mem_failed(). */
#pragma once

#include "coordinator/api/http/http.h"
#include "coordinator/catalog/content.h"

/* `{"elements": [...]}` as a name (base/name.h). */
enum err nessie_key_read(const char **name, struct arena *arena, const json_t *key,
                         struct error *err) MUST_CHECK;
/* A key as it is written in a path or a query. */
enum err nessie_key_parse(const char **name, struct arena *arena, const char *text,
                          struct error *err) MUST_CHECK;
/* Every `key` of the request's query. */
enum err nessie_query_keys(text_list *names, struct request *request, struct error *err) MUST_CHECK;
json_t *nessie_elements_json(const char *name);
json_t *nessie_key_json(const char *name);

/* Leaves the hash of a table's or view's file zero. */
enum err nessie_content_read(struct content *content, struct arena *arena, json_t *object,
                             struct error *err) MUST_CHECK;
const char *nessie_content_type(const struct content *content);
json_t *nessie_content_json(const char *name, const struct content *content);
/* A tree's value as a new reference; null if it is absent. */
enum err nessie_value_json(json_t **object, const char *name, struct slice value, struct error *err)
    MUST_CHECK;

/* Authors, sign-offs and the author's time become properties: unlike the committer, they are only
 * what the client says. `meta` may be NULL; without a message, `*message` stays as it was. */
enum err nessie_meta_read(const char **message, property_list *properties, struct arena *arena,
                          const json_t *meta, struct error *err) MUST_CHECK;
/* Without `all_parents`, a merge shows its first parent alone. */
json_t *nessie_meta_json(const struct commit *commit, bool all_parents);

void nessie_reply_error(struct request *request, const struct error *error);
/* `name` may be NULL. */
json_t *nessie_conflict_json(const char *type, const char *name, const char *message);
/* Replies 409 with the message that `err` holds, and clears it. Borrows `conflicts`. */
enum err nessie_reply_conflicts(struct request *request, json_t *conflicts, struct error *err)
    MUST_CHECK;
enum err nessie_reply_no_content(struct request *request, const char *name, const char *ref)
    MUST_CHECK;
