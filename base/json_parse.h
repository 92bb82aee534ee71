/* jansson's parser, made safe against failed allocations. For json.c and mem.c alone. */
#pragma once

#include "base/slice.h"

#include <jansson.h>

/* As json_loadb(). After a failed allocation it gives NULL, and mem_failed() is true. */
json_t *json_parse(struct slice text, size_t flags, json_error_t *why);

/* jansson's allocator. */
void *json_parse_alloc(size_t size);
void json_parse_free(void *memory);
