/* A sorted persistent map from text keys to opaque values.
 *
 * Its shape depends on its keys alone, so equal contents have equal ids, a change writes O(log n)
 * nodes, and a diff skips equal subtrees. A zero link is the empty tree. */
#pragma once

#include "vcs/repo.h"

enum { TREE_MAX_VALUE = 1 << 20 };

struct tree_entry {
    const char *key;
    struct slice value;
};
typedef VEC(struct tree_entry) tree_entry_list;

/* An absent `before` is a creation, an absent `after` a removal. */
struct change {
    const char *key;
    struct slice before, after;
};
typedef VEC(struct change) change_list;

/* Zero is every key. */
struct tree_range {
    const char *prefix;
    const char *from; /* the first key wanted */
    size_t limit;
};

/* An absent key gives an absent slice. */
enum err tree_get(struct slice *value, struct arena *arena, struct repo *repo,
                  const struct link *tree, const char *key, struct error *err) MUST_CHECK;
enum err tree_has(bool *present, struct repo *repo, const struct link *tree, const char *key,
                  struct error *err) MUST_CHECK;
/* Lists and diffs are in key order; `range` may be NULL. */
enum err tree_list(tree_entry_list *entries, struct arena *arena, struct repo *repo,
                   const struct link *tree, const struct tree_range *range, struct error *err)
    MUST_CHECK;
enum err tree_diff(change_list *changes, struct arena *arena, struct repo *repo,
                   const struct link *from, const struct link *to, const struct tree_range *range,
                   struct error *err) MUST_CHECK;
/* ERR_LIMIT past TREE_MAX_VALUE. */
enum err tree_check_value(struct slice value, struct error *err) MUST_CHECK;
/* Sets each key to its `after`. The changes are in key order, each key once. */
enum err tree_apply(struct link *result, struct repo *txn, const struct link *tree,
                    const change_list *changes, struct error *err) MUST_CHECK;
