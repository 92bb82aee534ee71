#include "base/file.h"
#include "base/process.h"
#include "tests/unit/support.h"

#include <fcntl.h>
#include <signal.h>

static struct process start(const char *script)
{
    struct process_options options = {
        .arguments = (const char *const[]){"sh", "-c", script, NULL},
        .environment = (const char *const[]){"PATH=/usr/bin:/bin", "ONLY=this", NULL},
        .input = PROCESS_PIPE,
        .output = PROCESS_PIPE,
        .errors = PROCESS_PIPE,
    };
    struct process process;
    ERROR(err);

    assert_ok(process_start(&process, &options, &err));
    return process;
}

static void inherits_only_what_it_is_given(void **state)
{
    CLEANUP(file_close) int open_here = open("/dev/null", O_RDONLY);
    ARENA(arena);
    struct process child = start(arena_printf(
        &arena, "[ -e /dev/fd/%d ] && echo leak; echo $ONLY$HOME; echo no >&2; exit 3", open_here));
    BUF(output);
    BUF(errors);
    ERROR(err);

    (void)state;
    assert_ok(process_exchange(
        &child, &(struct process_exchange){.output = &output, .errors = &errors}, &err));
    assert_string_equal(buf_text(&output), "this\n");
    assert_string_equal(buf_text(&errors), "no\n");
    assert_int_equal(process_wait(&child), 3);
}

static void moves_more_than_a_pipe_holds(void **state)
{
    enum { SIZE = 4 << 20 };
    ARENA(arena);
    struct slice input = slice_of(arena_array(&arena, SIZE, 1), SIZE);
    struct process echo = start("cat"), deaf = start("exit 0"), loud = start("exec yes");
    BUF(output);
    BUF(errors);
    ERROR(err);

    (void)state;
    assert_ok(process_exchange(
        &echo, &(struct process_exchange){.input = input, .output = &output, .errors = &errors},
        &err));
    assert_true(slice_equal(buf_slice(&output), input));
    assert_ok(process_exchange(
        &deaf, &(struct process_exchange){.input = input, .output = &output, .errors = &errors},
        &err));
    assert_fails(process_exchange(&loud,
                                  &(struct process_exchange){
                                      .output = &output, .errors = &errors, .most = SIZE + 1},
                                  &err),
                 ERR_LIMIT, "wrote more");
    assert_int_equal(process_wait(&echo), 0);
    assert_int_equal(process_wait(&deaf), 0);
    assert_int_equal(process_kill(&loud), 128 + SIGKILL);
}

static void names_a_missing_program(void **state)
{
    struct process process;
    ERROR(err);

    (void)state;
    assert_fails(process_start(&process,
                               &(struct process_options){
                                   .arguments = (const char *const[]){"no-such-program", NULL}},
                               &err),
                 ERR_NO_FILE, "'no-such-program'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inherits_only_what_it_is_given),
        cmocka_unit_test(moves_more_than_a_pipe_holds),
        cmocka_unit_test(names_a_missing_program),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
