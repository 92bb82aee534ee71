/* Draws a commit graph a row at a time, children before their parents. */
#pragma once

#include "base/json.h"

/* Zero, with `arena` set, is an empty graph. */
struct graph {
    struct arena *arena;
    text_list lanes; /* the hash that each line leads down to; NULL where a lane is free */
};

/* Appends the commit's row. `parents` is an array of hashes. */
enum err graph_add_row(struct buf *row, struct graph *graph, const char *hash,
                       const json_t *parents, struct error *err) MUST_CHECK;
