#include "tests/unit/support.h"

#include "base/file.h"
#include "base/text.h"

#include <stdlib.h>

void support_check(enum err got, enum err wanted, const char *words, struct error *err,
                   const char *file, int line)
{
    if (got != wanted || (got != OK && (err->code != got || !strstr(error_message(err), words)))) {
        print_error("expected %s \"%s\", got %s \"%s\"\n", error_kind(wanted)->name, words,
                    error_kind(got)->name, error_message(err));
        _fail(file, line);
    }
    error_clear(err);
}

static void remove_folder(void *path)
{
    ERROR(err);

    assert_ok(file_remove_tree(path, &err));
}

const char *support_folder(struct arena *arena)
{
    const char *parent = getenv("TMPDIR");
    char *path = arena_printf(arena, "%s/weir-test-XXXXXX", parent ? parent : "/tmp");

    assert_true(path && mkdtemp(path) && arena_defer(arena, remove_folder, path));
    return path;
}

uint64_t support_random(uint64_t *seed, uint64_t bound)
{
    *seed = (*seed * UINT64_C(6364136223846793005)) + 1;
    uint64_t mixed = (*seed ^ *seed >> 32) * UINT64_C(0x9E3779B97F4A7C15);
    return (mixed ^ mixed >> 29) % bound;
}

size_t support_rounds(size_t usual)
{
    int64_t scale;

    return text_to_int(&scale, getenv("WEIR_TEST_SCALE")) && scale > 0 ? usual * (size_t)scale
                                                                       : usual;
}
