/* What the unit tests share: cmocka, assertions on errors, scratch folders and seeded numbers. */
#pragma once

#include "base/arena.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Both use the `struct error err` in scope, and leave it clear. */
#define assert_ok(call) support_check((call), OK, "", &err, __FILE__, __LINE__)
/* The call fails with `code` and a message that holds `words`. */
#define assert_fails(call, code, words)                                                            \
    support_check((call), (code), (words), &err, __FILE__, __LINE__)
void support_check(enum err got, enum err wanted, const char *words, struct error *err,
                   const char *file, int line);

/* A new empty folder, removed when `arena` is freed. */
const char *support_folder(struct arena *arena);
/* From 0 to `bound` - 1; the same seed gives the same numbers. */
uint64_t support_random(uint64_t *seed, uint64_t bound);
/* `usual`, times the environment's WEIR_TEST_SCALE. */
size_t support_rounds(size_t usual);
