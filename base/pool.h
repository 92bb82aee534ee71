/* Threads: a pool that grows on demand, and a loop whose steps run side by side. */
#pragma once

#include "base/error.h"

struct pool;

/* The caller's, usually a member of something larger. The pool lets go of it before `run` starts.
 */
struct pool_task {
    void (*run)(void *context);
    void *context;
    struct pool_task *next;
};

/* Starts no thread until there is work. */
enum err pool_open(struct pool **pool, size_t most_threads, struct error *err) MUST_CHECK;
/* Runs the task on an idle or a new thread; at the limit, tasks wait their turn in order. It fails
 * only if the pool has no thread and cannot start one. */
enum err pool_submit(struct pool *pool, struct pool_task *task, struct error *err) MUST_CHECK;
/* Finishes every task first. */
void pool_close(struct pool *pool);

/* Steps share `context`, so each writes only its own slot, and allocates from an arena of its own
 * (see arena_absorb()). */
typedef enum err (*parallel_step)(size_t index, void *context, struct error *err);

/* Runs steps 0 to `count` - 1 on at most `width` threads, the caller's among them, and waits. After
 * a failure no further step starts, and the error is that of the lowest step that failed. */
enum err parallel_for(size_t count, size_t width, parallel_step step, void *context,
                      struct error *err) MUST_CHECK;
