/* A growing byte string, always followed by a NUL.
 *
 * Appends cannot fail one by one: a failure is remembered, and buf_check() or buf_finish() reports
 * it. Call one of them before using the bytes. */
#pragma once

#include "base/arena.h"

/* Zero is an empty buffer. */
struct buf {
    char *data;
    size_t size, capacity;
    bool failed;
};

void buf_free(struct buf *buf);
#define BUF(name) CLEANUP(buf_free) struct buf name = {0}

void buf_add(struct buf *buf, const void *bytes, size_t size);
void buf_add_char(struct buf *buf, char c);
void buf_add_text(struct buf *buf, const char *text);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list args) PRINTF_LIKE(2, 0);
/* Room for `size` more bytes, or NULL. Write there, then call buf_set_size(). */
char *buf_reserve(struct buf *buf, size_t size);
/* Shrinks the buffer, or grows it over reserved bytes. */
void buf_set_size(struct buf *buf, size_t size);

enum err buf_check(const struct buf *buf, struct error *err) MUST_CHECK;
/* Borrowed until the next append; never NULL. */
const char *buf_text(const struct buf *buf);
struct slice buf_slice(const struct buf *buf);
/* Moves the bytes into `arena` and empties the buffer. NULL if any append failed. */
char *buf_finish(struct buf *buf, struct arena *arena) MUST_CHECK;
/* The same, as a slice. */
enum err buf_finish_slice(struct slice *bytes, struct buf *buf, struct arena *arena,
                          struct error *err) MUST_CHECK;
