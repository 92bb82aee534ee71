/* A parsed filter. Private to cel/. */
#pragma once

#include "coordinator/api/nessie/cel/cel.h"

enum cel_operator {
    CEL_LITERAL,
    CEL_SCOPE,
    CEL_SELECT, /* `left.name` and `left[right]` */
    CEL_NOT,
    CEL_AND,
    CEL_OR,
    CEL_EQUAL,
    CEL_UNEQUAL,
    CEL_LESS,
    CEL_AT_MOST,
    CEL_GREATER,
    CEL_AT_LEAST,
    CEL_IN,
    CEL_SIZE,
    CEL_TIMESTAMP,
    CEL_STARTS_WITH,
    CEL_ENDS_WITH,
    CEL_CONTAINS,
};

struct cel {
    enum cel_operator operation;
    const char *spelling; /* for messages */
    const struct cel *left, *right;
    json_t *literal;
};
