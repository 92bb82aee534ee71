/* Ranges of keys, in either direction. */
#include "storage/kv/store.h"

#include "base/fault.h"

#include <errno.h>

struct listing {
    kv_entry_list *entries;
    struct arena *arena;
    enum kv_table table;
    struct kv_range range;
    MDB_cursor *cursor;
    MDB_val key, value;
};

static int move(struct listing *listing, MDB_cursor_op operation)
{
    return mdb_cursor_get(listing->cursor, &listing->key, &listing->value, operation);
}

static struct slice current_key(const struct listing *listing)
{
    return slice_of(listing->key.mv_data, listing->key.mv_size);
}

/* To the first key that is not below `key`. */
static int seek(struct listing *listing, struct slice key)
{
    listing->key = (MDB_val){key.size, (void *)key.data};
    return move(listing, key.size > 0 ? MDB_SET_RANGE : MDB_FIRST);
}

static int start_forwards(struct listing *listing)
{
    const struct kv_range *range = &listing->range;

    if (range->after.size == 0 || slice_compare(range->after, range->prefix) < 0)
        return seek(listing, range->prefix);
    int code = seek(listing, range->after);
    return code == 0 && slice_equal(current_key(listing), range->after) ? move(listing, MDB_NEXT)
                                                                        : code;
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
    int code = end.size > 0 ? seek(listing, end) : MDB_NOTFOUND;
    if (code == MDB_NOTFOUND)
        return move(listing, MDB_LAST);
    return code == 0 ? move(listing, MDB_PREV) : code;
}

static int collect(struct listing *listing)
{
    const struct kv_range *range = &listing->range;
    int code = range->backwards ? start_backwards(listing) : start_forwards(listing);

    while (code == 0 && slice_starts_with(current_key(listing), range->prefix)) {
        struct kv_entry entry = {current_key(listing),
                                 slice_of(listing->value.mv_data, listing->value.mv_size)};

        if (!arena_keep(listing->arena, &entry.key) || !arena_keep(listing->arena, &entry.value) ||
            !VEC_PUSH(listing->arena, listing->entries, entry))
            return ENOMEM;
        if (listing->entries->count == range->limit)
            break;
        code = move(listing, range->backwards ? MDB_PREV : MDB_NEXT);
    }
    return code == MDB_NOTFOUND ? 0 : code;
}

static enum err list_job(struct kv *txn, void *context, struct error *err)
{
    struct listing *listing = context;
    MDB_dbi table = txn->store->tables[listing->table];
    int code =
        fault_fires(FAULT_STORAGE) ? EIO : mdb_cursor_open(txn->txn, table, &listing->cursor);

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
