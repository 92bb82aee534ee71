/* Compiler attributes and small macros that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CLEANUP(function) __attribute__((cleanup(function)))
#define PRINTF_LIKE(format_at, rest_at) __attribute__((format(printf, format_at, rest_at)))
#define MUST_CHECK __attribute__((warn_unused_result))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
/* Drops a MUST_CHECK result on purpose. */
#define IGNORE(call) ((void)!(call))
