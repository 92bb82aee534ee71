#include "storage/kv/changes.h"

#include <endian.h>

static uint64_t head_of(struct slice key)
{
    uint64_t head = 0;

    memcpy(&head, key.data, key.size < sizeof head ? key.size : sizeof head);
    return be64toh(head);
}

static int compare(uint64_t head, struct slice key, const struct changes *node)
{
    if (head != node->head)
        return head < node->head ? -1 : 1;
    return slice_compare(key, node->key);
}

/* Scrambled from where the key was first copied to, so no choice of keys unbalances the tree. */
static uint64_t priority(const struct changes *node)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t bits = (uintptr_t)node->key.data * odd;

    return (bits ^ (bits >> 32)) * odd;
}

static bool claim(struct changes **link, const struct changes *like, struct changes_memory *memory)
{
    struct changes *node = arena_new(&memory->arena, struct changes);

    if (!node)
        return false;
    *node = *like;
    node->edit = memory->edit;
    memory->bytes += sizeof *node;
    *link = node;
    return true;
}

static bool insert(struct changes **link, const struct changes *entry,
                   struct changes_memory *memory)
{
    if (!*link)
        return claim(link, entry, memory);
    if ((*link)->edit != memory->edit && !claim(link, *link, memory))
        return false;

    struct changes *node = *link;
    int order = compare(entry->head, entry->key, node);
    if (order == 0) {
        node->value = entry->value;
        return true;
    }

    bool side = order > 0;
    if (!insert(&node->below[side], entry, memory))
        return false;
    struct changes *child = node->below[side];
    if (priority(child) > priority(node)) {
        node->below[side] = child->below[!side];
        child->below[!side] = node;
        *link = child;
    }
    return true;
}

bool changes_put(struct changes **root, struct changes_memory *memory, struct slice key,
                 struct slice value)
{
    struct changes entry = {.head = head_of(key), .key = key, .value = value};

    memory->bytes += key.size + value.size;
    return arena_keep(&memory->arena, &entry.key) && arena_keep(&memory->arena, &entry.value) &&
           insert(root, &entry, memory);
}

const struct changes *changes_find(const struct changes *root, struct slice key)
{
    uint64_t head = head_of(key);

    for (int order; root && (order = compare(head, key, root)) != 0;)
        root = root->below[order > 0];
    return root;
}

const struct changes *changes_next(const struct changes *root, struct slice key, bool backwards)
{
    const struct changes *nearest = NULL;

    while (root) {
        int order = slice_compare(root->key, key);
        bool is_past = key.size == 0 || (backwards ? order < 0 : order > 0);

        if (is_past)
            nearest = root;
        root = root->below[is_past == backwards];
    }
    return nearest;
}
