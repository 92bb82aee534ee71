/* Ranges of keys, in either direction: LMDB's, merged with those of both generations. */
#include "storage/kv/store.h"

#include "base/fault.h"

#include <errno.h>

enum { GENERATIONS = 2 };

/* Each source stands at its next key, which is absent once it has no more. */
struct listing {
    kv_entry_list *entries;
    struct arena *arena;
    enum kv_table table;
    struct kv_range range;
    const struct changes *roots[GENERATIONS], *changes[GENERATIONS]; /* the newer first */
    MDB_cursor *cursor;
    struct kv_entry stored;
};

static int move(struct listing *listing, MDB_cursor_op operation)
{
    MDB_val key = to_val(listing->stored.key);
    MDB_val value;
    int code = mdb_cursor_get(listing->cursor, &key, &value, operation);

    listing->stored =
        code == 0 ? (struct kv_entry){from_val(key), from_val(value)} : (struct kv_entry){0};
    return code == MDB_NOTFOUND ? 0 : code;
}

/* To the first key that is not below `key`. */
static int seek(struct listing *listing, struct slice key)
{
    listing->stored.key = key;
    return move(listing, key.size > 0 ? MDB_SET_RANGE : MDB_FIRST);
}

static int start_forwards(struct listing *listing)
{
    const struct kv_range *range = &listing->range;
    bool resumes = range->after.size > 0 && slice_compare(range->after, range->prefix) >= 0;
    struct slice start = resumes ? range->after : range->prefix;

    for (size_t at = 0; at < GENERATIONS; at++) {
        const struct changes *root = listing->roots[at];
        const struct changes *same = !resumes && start.size > 0 ? changes_find(root, start) : NULL;

        listing->changes[at] = same ? same : changes_next(root, start, false);
    }
    int code = seek(listing, start);
    return resumes && slice_equal(listing->stored.key, start) ? move(listing, MDB_NEXT) : code;
}

/* The least key above all that have the prefix; empty if there is none. */
static struct slice past_prefix(uint8_t room[KV_MAX_KEY], struct slice prefix)
{
    while (prefix.size > 0 && prefix.data[prefix.size - 1] == UINT8_MAX)
        prefix.size--;
    if (prefix.size > 0) {
        memcpy(room, prefix.data, prefix.size);
        room[prefix.size - 1]++;
    }
    return slice_of(room, prefix.size);
}

static int start_backwards(struct listing *listing)
{
    uint8_t room[KV_MAX_KEY];
    struct slice after = listing->range.after;
    struct slice end = past_prefix(room, listing->range.prefix);

    if (after.size > 0 && (end.size == 0 || slice_compare(after, end) < 0))
        end = after;
    for (size_t at = 0; at < GENERATIONS; at++)
        listing->changes[at] = changes_next(listing->roots[at], end, true);
    int code = end.size > 0 ? seek(listing, end) : 0;
    return code == 0 ? move(listing, listing->stored.key.data ? MDB_PREV : MDB_LAST) : code;
}

/* The next key of any source, with the value that the newest gives it. */
static struct kv_entry nearest(const struct listing *listing)
{
    struct kv_entry best = listing->stored;

    for (size_t at = GENERATIONS; at-- > 0;) {
        const struct changes *change = listing->changes[at];
        if (!change)
            continue;
        int order = best.key.data ? slice_compare(change->key, best.key) : 0;
        if (order == 0 || (order > 0) == listing->range.backwards)
            best = (struct kv_entry){change->key, change->value};
    }
    return best;
}

static int pass(struct listing *listing, struct slice key)
{
    bool backwards = listing->range.backwards;

    for (size_t at = 0; at < GENERATIONS; at++)
        if (listing->changes[at] && slice_equal(listing->changes[at]->key, key))
            listing->changes[at] = changes_next(listing->roots[at], key, backwards);
    return slice_equal(listing->stored.key, key) ? move(listing, backwards ? MDB_PREV : MDB_NEXT)
                                                 : 0;
}

static bool keep(struct listing *listing, struct kv_entry entry)
{
    return arena_keep(listing->arena, &entry.key) && arena_keep(listing->arena, &entry.value) &&
           VEC_PUSH(listing->arena, listing->entries, entry);
}

static int collect(struct listing *listing)
{
    const struct kv_range *range = &listing->range;
    int code = range->backwards ? start_backwards(listing) : start_forwards(listing);

    while (code == 0 && (range->limit == 0 || listing->entries->count < range->limit)) {
        struct kv_entry entry = nearest(listing);

        if (!entry.key.data || !slice_starts_with(entry.key, range->prefix))
            break;
        if (entry.value.data && !keep(listing, entry))
            return ENOMEM;
        code = pass(listing, entry.key);
    }
    return code;
}

static enum err list_job(struct kv *txn, void *context, struct error *err)
{
    struct listing *listing = context;
    int code = fault_fires(FAULT_STORAGE) ? EIO : access_lmdb(txn);

    listing->roots[0] = txn->newer->tables[listing->table];
    listing->roots[1] = txn->store->older.latest.tables[listing->table];
    if (code == 0)
        code = mdb_cursor_open(txn->lmdb, txn->store->tables[listing->table], &listing->cursor);
    if (code == 0) {
        code = collect(listing);
        mdb_cursor_close(listing->cursor);
    }
    return code == 0 ? OK : store_error(txn->store, code, err);
}

enum err kv_list(kv_entry_list *entries, struct arena *arena, struct kv *kv, enum kv_table table,
                 const struct kv_range *range, struct error *err)
{
    struct listing listing = {.entries = entries, .arena = arena, .table = table};

    *entries = (kv_entry_list){0};
    if (range)
        listing.range = *range;
    if (listing.range.prefix.size > KV_MAX_KEY)
        return OK;
    return kv_read(kv, list_job, &listing, err);
}
