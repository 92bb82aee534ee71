#include "base/clock.h"
#include "base/pool.h"
#include "tests/unit/support.h"

#include <stdatomic.h>

enum { TASKS = 200, THREADS = 4 };

struct tally {
    atomic_int begun, running, done;
    atomic_bool too_many;
};

/* None ends until the pool has grown to its limit. */
static void count(void *context)
{
    struct tally *tally = context;

    if (++tally->running > THREADS)
        tally->too_many = true;
    for (tally->begun++; tally->begun < THREADS;)
        clock_sleep(MILLISECOND_US);
    tally->running--;
    tally->done++;
}

static void the_pool_grows_to_its_limit_and_finishes_every_task(void **state)
{
    ERROR(err);
    struct tally tally = {0};
    struct pool_task tasks[TASKS];
    struct pool *pool;

    (void)state;
    assert_ok(pool_open(&pool, THREADS, &err));
    for (size_t i = 0; i < TASKS; i++) {
        tasks[i] = (struct pool_task){.run = count, .context = &tally};
        assert_ok(pool_submit(pool, &tasks[i], &err));
    }
    pool_close(pool);
    assert_int_equal(tally.done, TASKS);
    assert_false(tally.too_many);
}

static enum err mark(size_t index, void *marks, struct error *err)
{
    ((int *)marks)[index]++;
    return index < TASKS / 2 ? OK : error_set(err, ERR_IO, "step %zu failed", index);
}

static void a_loop_runs_each_step_once_and_reports_its_lowest_failure(void **state)
{
    ERROR(err);
    int marks[TASKS] = {0};

    (void)state;
    assert_ok(parallel_for(0, THREADS, mark, marks, &err));
    assert_ok(parallel_for(TASKS / 2, THREADS, mark, marks, &err));
    assert_fails(parallel_for(TASKS, THREADS, mark, marks, &err), ERR_IO, "step 100 failed");
    for (size_t i = 0; i < TASKS / 2; i++)
        assert_int_equal(marks[i], 2);
    assert_int_equal(marks[TASKS - 1], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_pool_grows_to_its_limit_and_finishes_every_task),
        cmocka_unit_test(a_loop_runs_each_step_once_and_reports_its_lowest_failure),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
