/* Reads and writes of single keys and ranges, and the log that undoes a failed job's writes. */
#include "storage/kv/store.h"

#include "base/fault.h"

#include <errno.h>

static MDB_val to_val(struct slice bytes)
{
    return (MDB_val){bytes.size, (void *)bytes.data};
}

static struct slice from_val(MDB_val value)
{
    return slice_of(value.mv_data, value.mv_size);
}

static bool key_fits(struct slice key)
{
    return key.size > 0 && key.size <= KV_MAX_KEY;
}

enum err kv_read(struct kv *kv, kv_job job, void *context, struct error *err)
{
    struct store *store = kv->store;
    struct kv txn = {.store = store};

    if (kv->txn)
        return job(kv, context, err);
    pthread_rwlock_rdlock(&store->map_lock);
    int begun = mdb_txn_begin(store->env, NULL, MDB_RDONLY, &txn.txn);
    enum err code = begun == 0 ? job(&txn, context, err) : store_error(store, begun, err);
    mdb_txn_abort(txn.txn);
    pthread_rwlock_unlock(&store->map_lock);
    return code;
}

enum err kv_peek(struct slice *value, struct kv *txn, enum kv_table table, struct slice key,
                 struct error *err)
{
    MDB_val wanted = to_val(key);
    MDB_val found;

    *value = (struct slice){0};
    if (!key_fits(key))
        return OK;
    int code = fault_fires(FAULT_STORAGE)
                   ? EIO
                   : mdb_get(txn->txn, txn->store->tables[table], &wanted, &found);
    if (code == 0)
        *value = from_val(found);
    return code == 0 || code == MDB_NOTFOUND ? OK : store_error(txn->store, code, err);
}

struct access {
    enum kv_table table;
    struct slice key, value;
    struct arena *arena;
};

static enum err get_job(struct kv *txn, void *context, struct error *err)
{
    struct access *get = context;

    TRY(kv_peek(&get->value, txn, get->table, get->key, err));
    TRY_ALLOC(arena_keep(get->arena, &get->value));
    return OK;
}

enum err kv_get(struct slice *value, struct arena *arena, struct kv *kv, enum kv_table table,
                struct slice key, struct error *err)
{
    struct access get = {.table = table, .key = key, .arena = arena};

    TRY(kv_read(kv, get_job, &get, err));
    *value = get.value;
    return OK;
}

/* An absent value deletes. A failure here spoils the whole transaction. */
static void set(struct kv *txn, const struct undo *entry, unsigned flags)
{
    MDB_dbi table = txn->store->tables[entry->table];
    MDB_val key = to_val(entry->key);
    MDB_val value = to_val(entry->value);

    if (txn->batch->failure != 0)
        return;
    if (entry->value.data)
        txn->batch->failure = mdb_put(txn->txn, table, &key, &value, flags);
    else
        txn->batch->failure = mdb_del(txn->txn, table, &key, NULL);
}

void batch_roll_back(struct kv *txn, size_t keep)
{
    struct batch *batch = txn->batch;

    while (batch->undo.count > keep)
        set(txn, &batch->undo.items[--batch->undo.count], 0);
}

static enum err replace(struct kv *txn, struct undo before, struct slice value, unsigned flags,
                        struct error *err)
{
    struct batch *batch = txn->batch;

    if (!key_fits(before.key))
        return error_set(err, ERR_LIMIT, "a key of the store has 1 to %d bytes, not %zu",
                         KV_MAX_KEY, before.key.size);
    if (fault_fires(FAULT_STORAGE))
        return store_error(txn->store, EIO, err);
    TRY_ALLOC(arena_keep(&batch->arena, &before.key) && arena_keep(&batch->arena, &before.value));
    TRY_ALLOC(VEC_PUSH(&batch->arena, &batch->undo, before));
    set(txn, &(struct undo){before.table, before.key, value}, flags);
    return batch->failure == 0 ? OK : store_error(txn->store, batch->failure, err);
}

static enum err set_job(struct kv *txn, void *context, struct error *err)
{
    const struct access *change = context;
    struct undo before = {.table = change->table, .key = change->key};

    TRY(kv_peek(&before.value, txn, change->table, change->key, err));
    if (slice_equal(before.value, change->value))
        return OK;
    return replace(txn, before, change->value, 0, err);
}

static struct slice present(struct slice value)
{
    return value.data ? value : slice_text("");
}

enum err kv_put(struct kv *kv, enum kv_table table, struct slice key, struct slice value,
                struct error *err)
{
    return kv_write(kv, set_job,
                    &(struct access){.table = table, .key = key, .value = present(value)}, err);
}

enum err kv_delete(struct kv *kv, enum kv_table table, struct slice key, struct error *err)
{
    return kv_write(kv, set_job, &(struct access){.table = table, .key = key}, err);
}

enum err kv_append(struct kv *txn, enum kv_table table, struct slice key, struct slice value,
                   struct error *err)
{
    if (!txn->batch)
        return error_set(err, ERR_INTERNAL,
                         "an append to the store needs a transaction that writes");
    return replace(txn, (struct undo){.table = table, .key = key}, present(value), MDB_APPEND, err);
}
