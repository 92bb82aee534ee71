#include "base/buf.h"

#include "base/mem.h"

#include <stdio.h>

/* Most records and names fit, and it is small enough for malloc's per-thread cache. */
enum { FIRST_CAPACITY = 512 };

void buf_free(struct buf *buf)
{
    mem_free(buf->data);
    *buf = (struct buf){0};
}

char *buf_reserve(struct buf *buf, size_t size)
{
    if (buf->failed || size > PTRDIFF_MAX / 4) {
        buf->failed = true;
        return NULL;
    }
    size_t needed = buf->size + size + 1;
    if (needed > buf->capacity) {
        size_t doubled = buf->capacity ? 2 * buf->capacity : FIRST_CAPACITY;
        size_t capacity = needed > doubled ? needed : doubled;
        char *data = mem_resize(buf->data, capacity);
        if (!data) {
            buf->failed = true;
            return NULL;
        }
        data[buf->size] = '\0';
        buf->data = data;
        buf->capacity = capacity;
    }
    return buf->data + buf->size;
}

void buf_set_size(struct buf *buf, size_t size)
{
    if (size < buf->capacity) {
        buf->size = size;
        buf->data[size] = '\0';
    }
}

void buf_add(struct buf *buf, const void *bytes, size_t size)
{
    char *room = buf_reserve(buf, size);

    if (room && size > 0) {
        memcpy(room, bytes, size);
        buf_set_size(buf, buf->size + size);
    }
}

void buf_add_char(struct buf *buf, char c)
{
    buf_add(buf, &c, 1);
}

void buf_add_text(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_vprintf(struct buf *buf, const char *format, va_list args)
{
    char usual[256];
    va_list first;

    va_copy(first, args);
    int length = vsnprintf(usual, sizeof usual, format, first);
    va_end(first);
    if (length < 0) {
        buf->failed = true;
    } else if ((size_t)length < sizeof usual) {
        buf_add(buf, usual, (size_t)length);
    } else if (buf_reserve(buf, (size_t)length)) {
        vsnprintf(buf->data + buf->size, (size_t)length + 1, format, args);
        buf_set_size(buf, buf->size + (size_t)length);
    }
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    buf_vprintf(buf, format, args);
    va_end(args);
}

enum err buf_check(const struct buf *buf, struct error *err)
{
    return buf->failed ? error_memory(err) : OK;
}

const char *buf_text(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

struct slice buf_slice(const struct buf *buf)
{
    return slice_of(buf_text(buf), buf->size);
}

char *buf_finish(struct buf *buf, struct arena *arena)
{
    enum { WORTH_ADOPTING = 4096 };

    if (!buf->failed && buf->size >= WORTH_ADOPTING) {
        char *data = buf->data;
        *buf = (struct buf){0};
        return arena_defer(arena, mem_free, data) ? data : NULL;
    }
    char *copy = buf->failed ? NULL : arena_copy(arena, buf->data, buf->size);
    buf_free(buf);
    return copy;
}

enum err buf_finish_slice(struct slice *bytes, struct buf *buf, struct arena *arena,
                          struct error *err)
{
    size_t size = buf->size;
    const char *data = buf_finish(buf, arena);

    TRY_ALLOC(data);
    *bytes = slice_of(data, size);
    return OK;
}
