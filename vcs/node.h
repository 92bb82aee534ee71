/* The nodes of the tree.
 *
 * An entry at level 0 names a value. An entry higher up names a node one level down, under that
 * node's last key. A node ends after the first key whose rank is above the node's level. */
#pragma once

#include "vcs/object.h"

enum { NODE_MAX_LEVELS = 22 };

struct node_entry {
    struct slice key;
    struct link link;
    unsigned level;
};

/* Reads a node's entries in order; they are borrowed from its bytes. */
struct node {
    unsigned level;
    struct record record;
    struct slice positions;
};

/* An object without hints gives links without positions. */
struct node node_open(const struct object *object);
bool node_next(struct node_entry *entry, struct node *node) MUST_CHECK;
/* Call after node_next() has returned false. */
enum err node_finish(struct node *node, struct error *err) MUST_CHECK;

enum err node_write(struct link *link, struct repo *txn, const struct node_entry *entries,
                    size_t count, struct error *err) MUST_CHECK;
/* Below NODE_MAX_LEVELS. One key in eight has a rank above 0, one in 64 above 1, and so on. */
unsigned node_rank(struct slice key);

/* Goes through a tree in key order, one entry at a time, opening only the nodes it is told to. */
struct node_walk {
    struct arena *arena;
    struct repo *repo;
    VEC(struct node_entry) ahead; /* the next entry is the last */
};

enum err node_walk_start(struct node_walk *walk, struct arena *arena, struct repo *repo,
                         const struct link *tree, struct error *err) MUST_CHECK;
/* NULL at the end. */
const struct node_entry *node_walk_next(const struct node_walk *walk);
void node_walk_skip(struct node_walk *walk);
/* Replaces the next entry, which is above level 0, with the entries of its node. */
enum err node_walk_descend(struct node_walk *walk, struct error *err) MUST_CHECK;
