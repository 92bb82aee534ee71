/* A fiber starts by ucontext and then switches by longjmp, which needs no system call for the
 * signal mask. The fortified longjmp would refuse to change stacks. */
#undef _FORTIFY_SOURCE
#include "tests/bench/load/fiber.h"

#include "base/arena.h"
#include "base/clock.h"

#include <poll.h>
#include <setjmp.h>
#include <ucontext.h>

enum { STACK_BYTES = 128 << 10 };
#define ENDED INT64_MAX

struct fiber {
    ucontext_t start;
    sigjmp_buf state;
    bool has_started;
    int64_t deadline;
    char stack[STACK_BYTES];
};

static _Thread_local struct {
    sigjmp_buf scheduler;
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
    if (sigsetjmp(loop.fibers[loop.current].state, false) == 0)
        siglongjmp(loop.scheduler, 1);
    return loop.watches[loop.current].revents != 0;
}

static void enter(void)
{
    loop.body(loop.current, loop.context);
    loop.watches[loop.current].fd = -1;
    loop.fibers[loop.current].deadline = ENDED;
    siglongjmp(loop.scheduler, 1);
}

static void resume(struct fiber *fiber)
{
    if (sigsetjmp(loop.scheduler, false) != 0)
        return;
    if (fiber->has_started)
        siglongjmp(fiber->state, 1);
    fiber->has_started = true;
    getcontext(&fiber->start);
    fiber->start.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = sizeof fiber->stack};
    makecontext(&fiber->start, enter, 0);
    setcontext(&fiber->start);
}

/* Returns the earliest deadline. */
static int64_t resume_ready(size_t count)
{
    int64_t now = clock_monotonic();
    int64_t earliest = ENDED;

    for (loop.current = 0; loop.current < count; loop.current++) {
        struct fiber *fiber = &loop.fibers[loop.current];

        if (loop.watches[loop.current].revents || fiber->deadline <= now)
            resume(fiber);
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
    loop.fibers = fibers;
    loop.body = body;
    loop.context = context;
    for (int64_t earliest; (earliest = resume_ready(count)) != ENDED;)
        poll_until(loop.watches, count, earliest);
    loop.fibers = NULL;
    return true;
}
