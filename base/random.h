/* Unpredictable identifiers. */
#pragma once

#include "base/macros.h"

struct uuid {
    char text[37];
};

void random_bytes(void *bytes, size_t size);
/* Version 4, in lower case. */
struct uuid random_uuid(void);
/* From 1 to INT64_MAX. */
int64_t random_id(void);
