/* What tables and views share: JSON lists of definitions with ids, and properties. */
#pragma once

#include "base/json.h"

/* The item whose `id_key` is `id`, or NULL. */
json_t *definition_find(const json_t *list, const char *id_key, int64_t id);
/* One above the highest id, and at least `least`. */
int64_t definition_next_id(const json_t *list, const char *id_key, int64_t least);
/* Appends a copy of `definition` that has `id`. False when out of memory. */
bool definition_add(json_t *list, json_t *definition, const char *id_key, int64_t id) MUST_CHECK;

/* ERR_INVALID unless every value is a string. `properties` may be NULL. */
enum err properties_check(json_t *properties, struct error *err) MUST_CHECK;
/* Apply the updates `set-properties` and `remove-properties`. */
enum err properties_set(json_t *properties, const json_t *update, struct error *err) MUST_CHECK;
enum err properties_remove(json_t *properties, const json_t *update, struct error *err) MUST_CHECK;
/* A whole number; an absent property leaves the output as it was. */
enum err properties_get_int(int64_t *number, const json_t *properties, const char *key,
                            struct error *err) MUST_CHECK;
/* `true` in any letter case. */
bool properties_is_true(const json_t *properties, const char *key);

/* Applies the update `set-location` to a table's or view's JSON, without trailing slashes. */
enum err location_set(json_t *metadata, const json_t *update, struct error *err) MUST_CHECK;
