/* Group commit: one thread runs all the waiting jobs in one transaction, and syncs once. */
#include "storage/kv/store.h"

#include "base/fault.h"
#include "base/lock.h"
#include "base/mem.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>

/* Bounds the memory of one transaction, and how long its first job waits for its last. */
enum { BATCH_MAX_JOBS = 256 };
enum { BATCHES_PER_READER_CHECK = 256 };

/* Lives on the stack of the thread that waits for it. */
struct request {
    kv_job job;
    void *context;
    struct error *err;
    enum err code;
    sem_t done;
    struct request *next;
};

static enum err run_atomically(struct kv *txn, kv_job job, void *context, struct error *err)
{
    size_t before = txn->batch->undo.count;
    enum err code = job(txn, context, err);

    if (code != OK)
        batch_roll_back(txn, before);
    return code;
}

static void run_jobs(struct kv *txn, struct request *first)
{
    for (struct request *request = first; request && txn->batch->failure == 0;
         request = request->next) {
        if (request->code != OK)
            error_clear(request->err);
        mem_forget_failure();
        request->code = run_atomically(txn, request->job, request->context, request->err);
    }
}

static int attempt_batch(struct store *store, struct request *first)
{
    struct batch batch = {0};
    struct kv txn = {.store = store, .batch = &batch};
    int code = mdb_txn_begin(store->env, NULL, 0, &txn.txn);

    if (code != 0)
        return code;
    run_jobs(&txn, first);
    bool wrote = batch.undo.count > 0;
    arena_free(&batch.arena);
    if (batch.failure == 0 && wrote && fault_fires(FAULT_STORAGE))
        batch.failure = EIO;
    if (batch.failure == 0 && wrote)
        return mdb_txn_commit(txn.txn);
    mdb_txn_abort(txn.txn);
    return batch.failure;
}

static void run_batch(struct store *store, struct request *first)
{
    int code = attempt_batch(store, first);

    while (code == MDB_MAP_FULL && store_grow(store) == 0)
        code = attempt_batch(store, first);
    while (first) {
        struct request *request = first;

        first = request->next;
        /* Even a job that refused may have relied on the lost writes of those before it. */
        if (code != 0)
            request->code = store_error(store, code, request->err);
        sem_post(&request->done);
    }
}

/* NULL once the writer is stopping and nothing waits. */
static struct request *take_batch(struct writer *writer)
{
    LOCKED(&writer->mutex);

    while (!writer->first && !writer->stopping)
        pthread_cond_wait(&writer->wake, &writer->mutex);
    struct request *first = writer->first;
    struct request *last = first;
    if (!first)
        return NULL;
    for (size_t count = 1; last->next && count < BATCH_MAX_JOBS; count++)
        last = last->next;
    writer->first = last->next;
    last->next = NULL;
    return first;
}

static void *serve(void *argument)
{
    struct store *store = argument;
    size_t batches = 0;

    for (struct request *first; (first = take_batch(&store->writer)) != NULL;) {
        run_batch(store, first);
        /* A copy that was killed still holds its snapshot, which keeps pages from being reused. */
        if (++batches % BATCHES_PER_READER_CHECK == 0)
            mdb_reader_check(store->env, NULL);
    }
    return NULL;
}

enum err writer_start(struct store *store, struct error *err)
{
    sigset_t all;
    sigset_t before;

    /* Signals are for the program's own threads. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(&store->writer.thread, NULL, serve, store);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code != 0)
        return error_errno(err, code, "cannot start the store's writer");
    store->writer.running = true;
    return OK;
}

void writer_stop(struct store *store)
{
    struct writer *writer = &store->writer;

    if (!writer->running)
        return;
    pthread_mutex_lock(&writer->mutex);
    writer->stopping = true;
    pthread_cond_signal(&writer->wake);
    pthread_mutex_unlock(&writer->mutex);
    pthread_join(writer->thread, NULL);
}

static void enqueue(struct writer *writer, struct request *request)
{
    pthread_mutex_lock(&writer->mutex);
    if (writer->first)
        writer->last->next = request;
    else
        writer->first = request;
    writer->last = request;
    pthread_mutex_unlock(&writer->mutex);
    pthread_cond_signal(&writer->wake);
}

enum err kv_write(struct kv *kv, kv_job job, void *context, struct error *err)
{
    struct request request = {.job = job, .context = context, .err = err};

    if (kv->batch)
        return run_atomically(kv, job, context, err);
    if (kv->txn)
        return error_set(err, ERR_INTERNAL, "a read-only transaction tried to write");
    if (pthread_equal(pthread_self(), kv->store->writer.thread))
        return error_set(err, ERR_INTERNAL,
                         "a job wrote through the store instead of its transaction");
    sem_init(&request.done, 0, 0);
    enqueue(&kv->store->writer, &request);
    while (sem_wait(&request.done) != 0)
        continue;
    sem_destroy(&request.done);
    return request.code;
}
