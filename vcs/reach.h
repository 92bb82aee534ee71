/* Which objects can be reached from some commits, and the removal of the rest. */
#pragma once

#include "base/buf.h"
#include "base/cancel.h"
#include "vcs/tree.h"

/* Set `repo`, and `cancel` if wanted. It holds a bit for each object in the store. */
struct reach {
    struct repo *repo;
    struct cancel *cancel;
    struct buf seen;
};

void reach_free(struct reach *reach);

/* `entry` lives for the call. */
typedef enum err (*reach_visitor)(const struct tree_entry *entry, void *context, struct error *err);

/* Marks a tree. `visit`, which may be NULL, gets each value that was not marked before. */
enum err reach_tree(struct reach *reach, const struct link *tree, reach_visitor visit,
                    void *context, struct error *err) MUST_CHECK;
/* Marks a commit and all its ancestors, with their trees and receipts. */
enum err reach_history(struct reach *reach, const struct link *commit, struct error *err)
    MUST_CHECK;

/* All that the store held at one moment. */
struct census {
    uint64_t last_position;
    link_list commits;
};

enum err reach_census(struct census *census, struct arena *arena, struct repo *repo,
                      struct error *err) MUST_CHECK;

struct swept {
    int64_t objects, bytes;
};

/* Counts the objects of the census that are not marked and, with `apply`, deletes them. The caller
 * sees to it that no new commit can name them. A crash leaves only such objects behind. */
enum err reach_sweep(struct swept *swept, const struct reach *reach, const struct census *census,
                     bool apply, struct error *err) MUST_CHECK;
