/* replay CORPUS: runs each target on its saved inputs, without libFuzzer. Those named `seed*` must
 * be accepted, or the fuzzer would start from nothing; the rest once found a fault. */
#include "tests/fuzz/targets.h"

#include "base/file.h"
#include "base/text.h"

#include <glob.h>
#include <stdio.h>

static enum err replay_file(const struct fuzz_target *target, const char *path, struct error *err)
{
    ARENA(arena);
    struct slice input;

    TRY(file_read(&input, &arena, path, SIZE_MAX / 2, err));
    if (fuzz_run(target, input, err) != OK && text_starts_with(strrchr(path, '/'), "/seed"))
        return error_wrap(err, "%s", path);
    return OK;
}

static enum err replay(const struct fuzz_target *target, const char *corpus, struct error *err)
{
    ARENA(arena);
    CLEANUP(globfree) glob_t files = {0};
    const char *pattern = arena_printf(&arena, "%s/%s/*", corpus, target->name);

    if (!pattern || glob(pattern, 0, NULL, &files) != 0)
        return error_set(err, ERR_NO_FILE, "%s has no inputs", target->name);
    for (size_t at = 0; at < files.gl_pathc; at++)
        TRY(replay_file(target, files.gl_pathv[at], err));
    return OK;
}

int main(int count, char **words)
{
    int status = count != 2;

    for (const struct fuzz_target *target = fuzz_targets; count == 2 && target->name; target++) {
        ERROR(err);

        if (replay(target, words[1], &err) != OK) {
            fprintf(stderr, "%s\n", error_message(&err));
            status = 1;
        }
    }
    return status;
}
