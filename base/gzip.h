/* Reading gzip within a limit, and writing it. */
#pragma once

#include "base/buf.h"

/* Inflates every member; a NUL follows the result. ERR_INVALID if the bytes are not whole gzip
 * members, ERR_LIMIT as soon as they yield more than `most`. */
enum err gzip_inflate(struct slice *plain, struct arena *arena, struct slice packed, size_t most,
                      struct error *err) MUST_CHECK;
enum err gzip_deflate(struct slice *packed, struct arena *arena, struct slice plain,
                      struct error *err) MUST_CHECK;
