#include "base/phrase.h"

#include "base/mem.h"
#include "base/text.h"

#include <inttypes.h>

const char *phrase(struct arena *arena, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    const char *text = arena_vprintf(arena, format, args);
    va_end(args);
    return text ? text : "";
}

const char *phrase_finish(struct arena *arena, struct buf *buf)
{
    const char *text = buf_finish(buf, arena);

    return text ? text : "";
}

const char *phrase_join(struct arena *arena, const text_list *parts, const char *separator)
{
    BUF(joined);

    text_add_joined(&joined, parts, separator);
    return phrase_finish(arena, &joined);
}

const char *phrase_append(struct arena *arena, const char *so_far, const char *separator,
                          const char *next)
{
    if (!so_far || !next)
        return so_far ? so_far : next;
    return phrase(arena, "%s%s%s", so_far, separator, next);
}

const char *phrase_count(struct arena *arena, int64_t count, const char *noun)
{
    return phrase(arena, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

enum err phrase_verdict(enum err code, struct error *err)
{
    return mem_failed() ? error_memory(err) : code;
}
