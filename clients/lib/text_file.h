/* Files that people type, however their editor saved them. */
#pragma once

#include "base/buf.h"

/* Gives UTF-8 without a BOM, from UTF-8 or from UTF-16 with a BOM. `-` is standard input. A file
 * that is absent, or in another encoding, is ERR_INVALID. */
enum err text_file_read(const char **text, struct arena *arena, const char *path, size_t most,
                        struct error *err) MUST_CHECK;
