/* Names of namespaces, tables and views.
 *
 * Inside Weir a name is its levels joined by NAME_SEPARATOR, which no level may contain, so byte
 * order is level order. People write `sales.fact`, with a level in double quotes if it holds a dot
 * or a quote. */
#pragma once

#include "base/buf.h"

#define NAME_SEPARATOR "\x1f"
enum { NAME_MAX_BYTES = 2000, NAME_MAX_LEVELS = 20 };

/* ERR_INVALID for an empty level, a control character or bad UTF-8; ERR_LIMIT if too long. */
enum err name_validate(const char *name, struct error *err) MUST_CHECK;
/* Joins and validates levels. */
enum err name_join(const char **name, struct arena *arena, const char *const *levels, size_t count,
                   struct error *err) MUST_CHECK;
enum err name_split(text_list *levels, struct arena *arena, const char *name, struct error *err)
    MUST_CHECK;
/* From the written form. */
enum err name_parse(const char **name, struct arena *arena, const char *written, struct error *err)
    MUST_CHECK;

void name_add_written(struct buf *out, const char *name);
/* The written form. Never NULL, so that it can stand in a message: a failure is left to
 * mem_failed(). */
const char *name_written(struct arena *arena, const char *name);

/* The last level. */
const char *name_leaf(const char *name);
/* All but the last level, "" for a name of one level; NULL when out of memory. */
const char *name_parent(struct arena *arena, const char *name) MUST_CHECK;
