#include "tests/bench/load/fiber.h"

#include "base/arena.h"
#include "base/clock.h"

#include <poll.h>
#include <ucontext.h>

enum { STACK_BYTES = 128 << 10 };
#define ENDED INT64_MAX

struct fiber {
    ucontext_t state;
    int64_t deadline;
    char stack[STACK_BYTES];
};

static _Thread_local struct {
    ucontext_t scheduler;
    struct fiber *fibers; /* NULL outside fibers_run() */
    struct pollfd *watches;
    size_t current;
    void (*body)(size_t index, void *context);
    void *context;
} loop;

static void poll_until(struct pollfd *watches, size_t count, int64_t deadline)
{
    int64_t now = clock_monotonic();
    int64_t left = deadline > now ? deadline - now : 0;

    ppoll(watches, count, &(struct timespec){left / SECOND_US, left % SECOND_US * 1000}, NULL);
}

bool fiber_wait(int socket, int64_t deadline)
{
    struct pollfd watch = {.fd = socket, .events = POLLIN};

    if (!loop.fibers) {
        poll_until(&watch, 1, deadline);
        return watch.revents != 0;
    }
    loop.watches[loop.current] = watch;
    loop.fibers[loop.current].deadline = deadline;
    swapcontext(&loop.fibers[loop.current].state, &loop.scheduler);
    return loop.watches[loop.current].revents != 0;
}

static void enter(void)
{
    loop.body(loop.current, loop.context);
    loop.watches[loop.current].fd = -1;
    loop.fibers[loop.current].deadline = ENDED;
}

static void prepare(struct fiber *fiber)
{
    getcontext(&fiber->state);
    fiber->state.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = sizeof fiber->stack};
    fiber->state.uc_link = &loop.scheduler;
    makecontext(&fiber->state, enter, 0);
}

/* Returns the earliest deadline. */
static int64_t resume_ready(size_t count)
{
    int64_t now = clock_monotonic();
    int64_t earliest = ENDED;

    for (loop.current = 0; loop.current < count; loop.current++) {
        struct fiber *fiber = &loop.fibers[loop.current];

        if (loop.watches[loop.current].revents || fiber->deadline <= now)
            swapcontext(&loop.scheduler, &fiber->state);
        earliest = fiber->deadline < earliest ? fiber->deadline : earliest;
    }
    return earliest;
}

bool fibers_run(size_t count, void (*body)(size_t index, void *context), void *context)
{
    ARENA(arena);
    struct fiber *fibers = arena_array(&arena, count, sizeof *fibers);

    loop.watches = arena_array(&arena, count, sizeof *loop.watches);
    if (!fibers || !loop.watches)
        return false;
    for (size_t at = 0; at < count; at++)
        prepare(&fibers[at]);
    loop.fibers = fibers;
    loop.body = body;
    loop.context = context;
    for (int64_t earliest; (earliest = resume_ready(count)) != ENDED;)
        poll_until(loop.watches, count, earliest);
    loop.fibers = NULL;
    return true;
}
