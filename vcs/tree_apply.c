/* Writing the tree: the old entries and the changes stream, in key order, into new nodes. An old
 * subtree that no change touches, and that starts where a new node would, is taken over whole. */
#include "vcs/tree.h"

#include "vcs/node.h"

struct builder {
    struct arena *arena;
    struct repo *txn;
    VEC(struct node_entry) open[NODE_MAX_LEVELS + 1]; /* the unfinished node of each level */
};

static enum err append(struct builder *builder, struct node_entry entry, struct error *err)
{
    TRY_ALLOC(VEC_PUSH(builder->arena, &builder->open[entry.level], entry));
    return OK;
}

/* Writes the level's open node, and enters it one level up. */
static enum err close_node(struct builder *builder, unsigned level, struct error *err)
{
    const struct node_entry *entries = builder->open[level].items;
    size_t count = builder->open[level].count;
    struct node_entry above = {.key = entries[count - 1].key, .level = level + 1};

    TRY(node_write(&above.link, builder->txn, entries, count, err));
    builder->open[level].count = 0;
    return append(builder, above, err);
}

/* Adds an entry, and closes each node that its key ends. */
static enum err add(struct builder *builder, struct node_entry entry, struct error *err)
{
    unsigned rank = node_rank(entry.key);

    TRY(append(builder, entry, err));
    for (unsigned level = entry.level; level < rank; level++)
        TRY(close_node(builder, level, err));
    return OK;
}

static bool any_open(const struct builder *builder, unsigned from_level, unsigned below_level)
{
    for (unsigned level = from_level; level < below_level; level++)
        if (builder->open[level].count > 0)
            return true;
    return false;
}

/* Takes over the walk's next entry, or opens it if it must be joined to what came before. */
static enum err keep_next(struct builder *builder, struct node_walk *old, struct error *err)
{
    struct node_entry entry = *node_walk_next(old);

    if (any_open(builder, 0, entry.level))
        return node_walk_descend(old, err);
    node_walk_skip(old);
    /* With a sibling after it, it ended no node, which saves hashing its key. */
    const struct node_entry *after = node_walk_next(old);
    return after && after->level == entry.level ? append(builder, entry, err)
                                                : add(builder, entry, err);
}

/* Keeps the old entries below `key` and drops its own. The very last subtree need not end at a
 * boundary, so it is opened too. */
static enum err advance_to(struct builder *builder, struct node_walk *old, struct slice key,
                           struct error *err)
{
    for (const struct node_entry *entry; (entry = node_walk_next(old)) != NULL;) {
        int order = slice_compare(entry->key, key);

        if (entry->level > 0 && (order >= 0 || old->ahead.count == 1)) {
            TRY(node_walk_descend(old, err));
        } else if (order < 0) {
            TRY(keep_next(builder, old, err));
        } else {
            if (order == 0)
                node_walk_skip(old);
            break;
        }
    }
    return OK;
}

enum err tree_check_value(struct slice value, struct error *err)
{
    if (value.size > TREE_MAX_VALUE)
        return error_set(
            err, ERR_LIMIT,
            "a value of %zu bytes is past the limit of %d for one entry of the catalog", value.size,
            TREE_MAX_VALUE);
    return OK;
}

static enum err apply_change(struct builder *builder, struct node_walk *old,
                             const struct change *change, struct error *err)
{
    struct node_entry entry = {.key = slice_text(change->key)};

    TRY(tree_check_value(change->after, err));
    TRY(advance_to(builder, old, entry.key, err));
    if (!change->after.data)
        return OK;
    TRY(object_write_payload(&entry.link, builder->txn, OBJECT_VALUE, change->after, err));
    return add(builder, entry, err);
}

/* The root is the lowest node that holds all keys, so nodes of one entry above it are dropped. */
static enum err find_root(struct link *root, struct builder *builder, struct node_entry top,
                          struct error *err)
{
    while (top.level > 1) {
        struct node_walk walk;

        TRY(node_walk_start(&walk, builder->arena, builder->txn, &top.link, err));
        if (walk.ahead.count != 1)
            break;
        top = *node_walk_next(&walk);
    }
    *root = top.link;
    return OK;
}

static enum err finish(struct link *root, struct builder *builder, struct error *err)
{
    for (unsigned level = 0; level <= NODE_MAX_LEVELS; level++) {
        size_t count = builder->open[level].count;

        if (level > 0 && count == 1 && !any_open(builder, level + 1, NODE_MAX_LEVELS + 1))
            return find_root(root, builder, builder->open[level].items[0], err);
        if (count > 0)
            TRY(close_node(builder, level, err));
    }
    *root = (struct link){0};
    return OK;
}

enum err tree_apply(struct link *result, struct repo *txn, const struct link *tree,
                    const change_list *changes, struct error *err)
{
    ARENA(arena);
    struct builder builder = {.arena = &arena, .txn = txn};
    struct node_walk old;

    if (changes->count == 0) {
        *result = *tree;
        return OK;
    }
    TRY(node_walk_start(&old, &arena, txn, tree, err));
    VEC_EACH(change, changes) {
        if (change > changes->items && strcmp(change[-1].key, change->key) >= 0)
            return error_set(err, ERR_INTERNAL, "changes to the tree are out of order");
        TRY(apply_change(&builder, &old, change, err));
    }
    while (node_walk_next(&old))
        TRY(keep_next(&builder, &old, err));
    return finish(result, &builder, err);
}
