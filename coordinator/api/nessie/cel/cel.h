/* The part of the Common Expression Language that Nessie's clients send as filters.
 *
 * Literals, lists of literals, fields, indexes, `! && || == != < <= > >= in`, size(), timestamp(),
 * startsWith(), endsWith() and contains(). Anything else is ERR_INVALID when it is parsed. Nothing
 * loops, so a test costs no more than the filter is long. */
#pragma once

#include "base/json.h"

enum { CEL_MAX_BYTES = 4000, CEL_MAX_DEPTH = 32 };

struct cel;

/* `fields` lists, up to a NULL, all that a filter may read, such as "entry.name". */
enum err cel_parse(const struct cel **filter, struct arena *arena, const char *text,
                   const char *const *fields, struct error *err) MUST_CHECK;
/* `scope` has a member for each variable. An absent member or element reads as null. */
enum err cel_test(bool *passes, const struct cel *filter, const json_t *scope, struct error *err)
    MUST_CHECK;
