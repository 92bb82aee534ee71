/* Reading the tree: one key, a range, or the difference between two trees. */
#include "vcs/tree.h"

#include "vcs/node.h"

struct lookup {
    const struct link *tree;
    struct slice key;
    struct link found;
    struct slice *value; /* NULL if the link is enough */
    struct arena *arena;
};

/* The first entry whose key is not below `key`; a zero one if there is none. */
static enum err find_in_node(struct node_entry *entry, struct repo *txn, const struct link *link,
                             struct slice key, struct error *err)
{
    struct object object;

    TRY(object_peek(&object, txn, link, err));
    struct node node = node_open(&object);
    while (node_next(entry, &node))
        if (slice_compare(entry->key, key) >= 0)
            return OK;
    *entry = (struct node_entry){0};
    return node_finish(&node, err);
}

static enum err look_up(struct repo *txn, void *context, struct error *err)
{
    struct lookup *lookup = context;
    struct node_entry entry = {.link = *lookup->tree, .level = NODE_MAX_LEVELS};

    while (entry.level > 0 && !oid_is_zero(&entry.link.id)) {
        struct link node = entry.link;

        TRY(find_in_node(&entry, txn, &node, lookup->key, err));
    }
    if (slice_equal(entry.key, lookup->key))
        lookup->found = entry.link;
    if (!lookup->value)
        return OK;
    return object_read_payload(lookup->value, lookup->arena, txn, &lookup->found, OBJECT_VALUE,
                               err);
}

enum err tree_get(struct slice *value, struct arena *arena, struct repo *repo,
                  const struct link *tree, const char *key, struct error *err)
{
    struct lookup lookup = {.tree = tree, .key = slice_text(key), .value = value, .arena = arena};

    return repo_read(repo, look_up, &lookup, err);
}

enum err tree_has(bool *present, struct repo *repo, const struct link *tree, const char *key,
                  struct error *err)
{
    struct lookup lookup = {.tree = tree, .key = slice_text(key)};

    TRY(repo_read(repo, look_up, &lookup, err));
    *present = !oid_is_zero(&lookup.found.id);
    return OK;
}

struct diff {
    change_list *changes;
    struct arena *arena;
    struct node_walk from, to;
    struct slice prefix, start;
    size_t limit;
    bool done;
};

/* The next entry that can hold a key from `start` on. */
static const struct node_entry *next_from(struct node_walk *walk, struct slice start)
{
    const struct node_entry *entry;

    while ((entry = node_walk_next(walk)) != NULL && slice_compare(entry->key, start) < 0)
        node_walk_skip(walk);
    return entry;
}

static enum err take_value(struct slice *value, struct arena *arena, struct node_walk *walk,
                           struct error *err)
{
    struct link link = node_walk_next(walk)->link;

    node_walk_skip(walk);
    return object_read_payload(value, arena, walk->repo, &link, OBJECT_VALUE, err);
}

/* `order` tells which sides have the key: the first alone if negative, the second if positive. */
static enum err add_change(struct diff *diff, int order, struct error *err)
{
    struct slice key = node_walk_next(order <= 0 ? &diff->from : &diff->to)->key;
    struct change change = {0};

    diff->done = !slice_starts_with(key, diff->prefix);
    if (diff->done)
        return OK;
    TRY_ALLOC(change.key = arena_copy(diff->arena, key.data, key.size));
    if (order <= 0)
        TRY(take_value(&change.before, diff->arena, &diff->from, err));
    if (order >= 0)
        TRY(take_value(&change.after, diff->arena, &diff->to, err));
    TRY_ALLOC(VEC_PUSH(diff->arena, diff->changes, change));
    diff->done = diff->changes->count == diff->limit;
    return OK;
}

static bool same_entry(const struct node_entry *a, const struct node_entry *b)
{
    return a && b && oid_equal(&a->link.id, &b->link.id) && slice_equal(a->key, b->key);
}

static enum err diff_step(struct diff *diff, struct error *err)
{
    const struct node_entry *a = next_from(&diff->from, diff->start);
    const struct node_entry *b = next_from(&diff->to, diff->start);

    if (same_entry(a, b)) {
        diff->done = !slice_starts_with(a->key, diff->prefix);
        node_walk_skip(&diff->from);
        node_walk_skip(&diff->to);
        return OK;
    }
    if (a && a->level > 0 && (!b || a->level >= b->level))
        return node_walk_descend(&diff->from, err);
    if (b && b->level > 0)
        return node_walk_descend(&diff->to, err);
    if (a && b)
        return add_change(diff, slice_compare(a->key, b->key), err);
    diff->done = !a && !b;
    return diff->done ? OK : add_change(diff, a ? -1 : 1, err);
}

enum err tree_diff(change_list *changes, struct arena *arena, struct repo *repo,
                   const struct link *from, const struct link *to, const struct tree_range *range,
                   struct error *err)
{
    ARENA(nodes);
    struct diff diff = {.changes = changes, .arena = arena};

    *changes = (change_list){0};
    if (oid_equal(&from->id, &to->id))
        return OK;
    if (range) {
        struct slice first = slice_text(range->from);

        diff.prefix = slice_text(range->prefix);
        diff.start = slice_compare(first, diff.prefix) > 0 ? first : diff.prefix;
        diff.limit = range->limit;
    }
    TRY(node_walk_start(&diff.from, &nodes, repo, from, err));
    TRY(node_walk_start(&diff.to, &nodes, repo, to, err));
    while (!diff.done)
        TRY(diff_step(&diff, err));
    return OK;
}

enum err tree_list(tree_entry_list *entries, struct arena *arena, struct repo *repo,
                   const struct link *tree, const struct tree_range *range, struct error *err)
{
    change_list creations;

    *entries = (tree_entry_list){0};
    TRY(tree_diff(&creations, arena, repo, &(struct link){0}, tree, range, err));
    VEC_EACH(creation, &creations)
        TRY_ALLOC(VEC_PUSH(arena, entries, (struct tree_entry){creation->key, creation->after}));
    return OK;
}
