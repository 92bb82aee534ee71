#include "vcs/node.h"

enum { NODE_LEVEL = 2, NODE_ENTRY };
enum { RANK_BITS = 3 };

struct node node_open(const struct object *object)
{
    struct node node = {.record = object_open(object->bytes, OBJECT_NODE),
                        .positions = object->hints};
    uint64_t level = record_get_uint(&node.record, NODE_LEVEL);

    if (record_require(&node.record, level < NODE_MAX_LEVELS))
        node.level = (unsigned)level;
    return node;
}

bool node_next(struct node_entry *entry, struct node *node)
{
    struct slice field = record_get(&node->record, NODE_ENTRY);

    if (!field.data || !record_require(&node->record, field.size >= OID_SIZE))
        return false;
    *entry = (struct node_entry){.key = slice_of(field.data + OID_SIZE, field.size - OID_SIZE),
                                 .level = node->level};
    memcpy(entry->link.id.bytes, field.data, OID_SIZE);
    return !node->positions.data ||
           record_require(&node->record, varint_take(&entry->link.position, &node->positions));
}

enum err node_finish(struct node *node, struct error *err)
{
    return record_finish(&node->record, "a node of the tree", err);
}

enum err node_write(struct link *link, struct repo *txn, const struct node_entry *entries,
                    size_t count, struct error *err)
{
    BUF(bytes);
    BUF(positions);

    record_add_uint(&bytes, OBJECT_FIELD_TYPE, OBJECT_NODE);
    record_add_uint(&bytes, NODE_LEVEL, entries[0].level);
    for (const struct node_entry *entry = entries; entry < entries + count; entry++) {
        record_add_header(&bytes, NODE_ENTRY, OID_SIZE + entry->key.size);
        buf_add(&bytes, entry->link.id.bytes, OID_SIZE);
        buf_add(&bytes, entry->key.data, entry->key.size);
        varint_add(&positions, entry->link.position);
    }
    TRY_ALLOC(!bytes.failed && !positions.failed);
    return object_write(link, txn, &(struct object){buf_slice(&bytes), buf_slice(&positions)}, err);
}

unsigned node_rank(struct slice key)
{
    struct oid hash = oid_of(key);
    uint64_t bits = kv_number_at_end(slice_of(hash.bytes, sizeof bits));

    return (unsigned)__builtin_clzll(bits | 1) / RANK_BITS;
}

static enum err push_entries(struct node_walk *walk, const struct link *link, struct error *err)
{
    struct object object;
    size_t first = walk->ahead.count;

    TRY(object_read(&object, walk->arena, walk->repo, link, err));
    struct node node = node_open(&object);
    for (struct node_entry entry; node_next(&entry, &node);)
        TRY_ALLOC(VEC_PUSH(walk->arena, &walk->ahead, entry));
    for (size_t end = walk->ahead.count; first + 1 < end; first++, end--) {
        struct node_entry earlier = walk->ahead.items[first];

        walk->ahead.items[first] = walk->ahead.items[end - 1];
        walk->ahead.items[end - 1] = earlier;
    }
    return node_finish(&node, err);
}

enum err node_walk_start(struct node_walk *walk, struct arena *arena, struct repo *repo,
                         const struct link *tree, struct error *err)
{
    *walk = (struct node_walk){.arena = arena, .repo = repo};
    return oid_is_zero(&tree->id) ? OK : push_entries(walk, tree, err);
}

const struct node_entry *node_walk_next(const struct node_walk *walk)
{
    return walk->ahead.count > 0 ? &walk->ahead.items[walk->ahead.count - 1] : NULL;
}

void node_walk_skip(struct node_walk *walk)
{
    walk->ahead.count--;
}

enum err node_walk_descend(struct node_walk *walk, struct error *err)
{
    struct link link = walk->ahead.items[--walk->ahead.count].link;

    return push_entries(walk, &link, err);
}
