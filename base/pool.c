#include "base/pool.h"

#include "base/cancel.h"
#include "base/lock.h"
#include "base/mem.h"

#include <semaphore.h>

struct worker {
    struct pool *pool;
    pthread_t thread;
    sem_t woken;
    struct pool_task *task; /* set before `woken` is posted; NULL ends the thread */
    struct worker *next_idle;
};

struct pool {
    pthread_mutex_t mutex;
    struct pool_task *first, *last; /* waiting, which they do only while no worker is idle */
    struct worker *idle;            /* a stack, so that the warmest thread works next */
    bool closing;
    size_t count, most;
    struct worker workers[];
};

static struct pool_task *take_task(struct worker *worker)
{
    struct pool *pool = worker->pool;

    {
        LOCKED(&pool->mutex);
        struct pool_task *task = pool->first;

        if (task)
            pool->first = task->next;
        if (task || pool->closing)
            return task;
        worker->next_idle = pool->idle;
        pool->idle = worker;
    }
    while (sem_wait(&worker->woken) != 0)
        continue;
    return worker->task;
}

static void *work(void *context)
{
    struct worker *worker = context;

    for (struct pool_task *task = worker->task; task; task = take_task(worker))
        task->run(task->context);
    return NULL;
}

/* Returns an errno value. */
static int start_worker(struct pool *pool, struct pool_task *task)
{
    struct worker *worker = &pool->workers[pool->count];

    *worker = (struct worker){.pool = pool, .task = task};
    sem_init(&worker->woken, 0, 0);

    int failure = pthread_create(&worker->thread, NULL, work, worker);
    if (!failure)
        pool->count++;
    return failure;
}

static enum err start_or_queue(struct pool *pool, struct pool_task *task, struct error *err)
{
    if (pool->count < pool->most && !pool->closing) {
        int failure = start_worker(pool, task);

        if (!failure)
            return OK;
        if (pool->count == 0)
            return error_errno(err, failure, "cannot start a thread");
    }
    task->next = NULL;
    if (pool->first)
        pool->last->next = task;
    else
        pool->first = task;
    pool->last = task;
    return OK;
}

enum err pool_open(struct pool **pool, size_t most_threads, struct error *err)
{
    size_t most = most_threads ? most_threads : 1;

    TRY_ALLOC(*pool = mem_zeroed(1, sizeof(struct pool) + (most * sizeof(struct worker))));
    pthread_mutex_init(&(*pool)->mutex, NULL);
    (*pool)->most = most;
    return OK;
}

enum err pool_submit(struct pool *pool, struct pool_task *task, struct error *err)
{
    struct worker *worker;

    {
        LOCKED(&pool->mutex);
        worker = pool->idle;
        if (!worker)
            return start_or_queue(pool, task, err);
        pool->idle = worker->next_idle;
    }
    worker->task = task;
    sem_post(&worker->woken);
    return OK;
}

static void dismiss_idle(struct pool *pool)
{
    LOCKED(&pool->mutex);
    pool->closing = true;
    while (pool->idle) {
        struct worker *worker = pool->idle;

        pool->idle = worker->next_idle;
        worker->task = NULL;
        sem_post(&worker->woken);
    }
}

void pool_close(struct pool *pool)
{
    if (!pool)
        return;
    dismiss_idle(pool);
    for (size_t i = 0; i < pool->count; i++) {
        pthread_join(pool->workers[i].thread, NULL);
        sem_destroy(&pool->workers[i].woken);
    }
    pthread_mutex_destroy(&pool->mutex);
    mem_free(pool);
}

enum { PARALLEL_MAX_WIDTH = 64 };

struct loop {
    parallel_step step;
    void *context;
    pthread_mutex_t mutex;
    size_t next;
    size_t end; /* lowered to the step that failed */
    struct error error;
    struct cancel *cancel;
};

static bool claim_step(size_t *index, struct loop *loop)
{
    LOCKED(&loop->mutex);
    *index = loop->next++;
    return *index < loop->end;
}

static void note_failure(struct loop *loop, size_t index, struct error *error)
{
    LOCKED(&loop->mutex);
    if (index < loop->end) {
        loop->end = index;
        error_move(&loop->error, error);
    }
}

static enum err run_step(struct loop *loop, size_t index, struct error *err)
{
    TRY(loop->step(index, loop->context, err));
    /* The flag is this thread's, so the caller would never see it. */
    return mem_failed() ? error_memory(err) : OK;
}

static void *run_steps(void *context)
{
    CANCEL_SCOPE(((struct loop *)context)->cancel);
    ERROR(error);

    for (size_t index; claim_step(&index, context);)
        if (run_step(context, index, &error) != OK)
            note_failure(context, index, &error);
    return NULL;
}

enum err parallel_for(size_t count, size_t width, parallel_step step, void *context,
                      struct error *err)
{
    struct loop loop = {step, context, PTHREAD_MUTEX_INITIALIZER, .end = count,
                        .cancel = cancel_current()};
    pthread_t helpers[PARALLEL_MAX_WIDTH - 1];
    size_t started = 0;

    /* Without a helper the caller does its share. */
    while (started + 1 < count && started + 1 < width && started < COUNT_OF(helpers) &&
           pthread_create(&helpers[started], NULL, run_steps, &loop) == 0)
        started++;
    run_steps(&loop);
    for (size_t i = 0; i < started; i++)
        pthread_join(helpers[i], NULL);
    return loop.end < count ? error_move(err, &loop.error) : OK;
}
