/* Splits a JSON object or array into the text of its parts, without building any value.
 *
 * Only the punctuation between the parts is checked here, so parse each part. */
#pragma once

#include "base/arena.h"

struct json_part {
    struct slice key; /* with its quotes; absent in an array */
    struct slice value;
};
typedef VEC(struct json_part) json_part_list;

/* `opening` is '{' or '[', and `text` must be one such value. */
enum err json_split(json_part_list *parts, struct arena *arena, struct slice text, char opening,
                    struct error *err) MUST_CHECK;
