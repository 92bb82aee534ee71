/* Borrowed bytes. A NULL `data` means absent, which is not the same as empty. */
#pragma once

#include "base/macros.h"

#include <string.h>

struct slice {
    const uint8_t *data;
    size_t size;
};

static inline struct slice slice_of(const void *data, size_t size)
{
    return (struct slice){data, size};
}

static inline struct slice slice_text(const char *text)
{
    return slice_of(text, text ? strlen(text) : 0);
}

static inline bool slice_equal(struct slice a, struct slice b)
{
    if (!a.data || !b.data)
        return a.data == b.data;
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static inline bool slice_starts_with(struct slice bytes, struct slice prefix)
{
    return prefix.size == 0 ||
           (bytes.size >= prefix.size && memcmp(bytes.data, prefix.data, prefix.size) == 0);
}

/* By bytes; a prefix comes first. */
static inline int slice_compare(struct slice a, struct slice b)
{
    size_t common = a.size < b.size ? a.size : b.size;
    int order = common > 0 ? memcmp(a.data, b.data, common) : 0;

    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}
