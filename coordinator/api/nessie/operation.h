/* The operations of a Nessie commit, checked against the commit that the client expects.
 *
 * New content has no id and is given one. An update repeats the id. A rename deletes one key and
 * puts another with its id; a re-creation deletes a key and puts it again without one. */
#pragma once

#include "coordinator/api/http/http.h"
#include "coordinator/catalog/content.h"

struct operation {
    enum operation_type { OPERATION_DELETE, OPERATION_PUT, OPERATION_UNCHANGED } type;
    const char *name;
    const char *key; /* in the tree */
    struct slice expected_value;
    struct content expected;

    /* For a put. */
    struct content content;
    struct slice value;
    bool added; /* it was given its id here */
};
typedef VEC(struct operation) operation_list;

/* In the order of the request. */
enum err operations_read(operation_list *operations, struct request *request, const json_t *body,
                         const struct commit *expected, struct error *err) MUST_CHECK;
