/* A scratch repository for the tests of vcs/, and short ways to write to it. */
#pragma once

#include "tests/unit/support.h"
#include "vcs/commit.h"
#include "vcs/tree.h"

struct graph {
    struct arena arena;
    const char *folder;
    struct repo *repo;
};

/* The test's state is a `struct graph`. */
#define GRAPH_TEST(name) cmocka_unit_test_setup_teardown(name, graph_setup, graph_teardown)
int graph_setup(void **state);
int graph_teardown(void **state);

struct link graph_apply(struct graph *graph, const struct link *tree, const change_list *changes);
/* Commits `changes` (may be NULL) on the first parent's tree; `second` may be NULL. */
struct commit graph_commit(struct graph *graph, const struct link *first, const struct link *second,
                           const change_list *changes);
/* Changes from `key=value` or `key` (a removal), between spaces, in key order. */
const change_list *graph_changes(struct graph *graph, const char *text);
/* Flips a bit wherever the store holds `text`. */
void graph_damage_while_open(struct graph *graph, const char *text);
/* The same, and opens the repository anew, with cold caches. */
void graph_damage(struct graph *graph, const char *text);
