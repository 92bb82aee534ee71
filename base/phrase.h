/* Text for messages and SQL, built in an arena.
 *
 * No result is NULL, so each can stand in a format. A failure is left to mem_failed(): no query
 * runs after one, no audit gives a verdict, and no command prints its answer. */
#pragma once

#include "base/buf.h"

const char *phrase(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
/* Empties `buf`. */
const char *phrase_finish(struct arena *arena, struct buf *buf);
const char *phrase_join(struct arena *arena, const text_list *parts, const char *separator);
/* `so_far`, the separator and `next`. Either may be NULL, and the result is then the other. */
const char *phrase_append(struct arena *arena, const char *so_far, const char *separator,
                          const char *next);
/* "1 row", "2 rows". */
const char *phrase_count(struct arena *arena, int64_t count, const char *noun);

/* `code`, or ERR_MEMORY if an allocation has failed, whatever then came of the empty text. */
enum err phrase_verdict(enum err code, struct error *err) MUST_CHECK;
