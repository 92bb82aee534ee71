/* What the files of storage/kv/ share. */
#pragma once

#include "storage/kv/kv.h"

#include <lmdb.h>
#include <pthread.h>

/* What a key held before a write. LMDB's nested transactions would cost more than most jobs do. */
struct undo {
    enum kv_table table;
    struct slice key, value;
};

struct batch {
    struct arena arena;
    VEC(struct undo) undo;
    int failure; /* LMDB's code, once the transaction is of no more use */
};

struct kv {
    struct store *store;
    MDB_txn *txn;        /* NULL in the store's own handle */
    struct batch *batch; /* NULL unless `txn` may write */
};

struct writer {
    pthread_t thread;
    pthread_mutex_t mutex; /* guards what follows */
    pthread_cond_t wake;
    struct request *first, *last;
    bool running, stopping;
};

struct store {
    struct kv handle;
    char *folder;
    int folder_lock;
    MDB_env *env;
    MDB_dbi tables[KV_TABLE_COUNT];
    pthread_rwlock_t map_lock; /* shared by read transactions; the writer takes it to remap */
    struct writer writer;
};

/* Explains one of LMDB's codes. */
enum err store_error(const struct store *store, int code, struct error *err);
/* Doubles the map. For the writer, between its transactions. */
int store_grow(struct store *store);

enum err writer_start(struct store *store, struct error *err) MUST_CHECK;
void writer_stop(struct store *store);

/* Takes back the batch's writes, all but the first `keep`. */
void batch_roll_back(struct kv *txn, size_t keep);
