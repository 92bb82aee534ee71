/* Finds result files by their age and content, since each tool lets its user choose the name. */
#include "clients/cli/results/results.h"

#include "base/text.h"
#include "clients/cli/term/words.h"
#include "clients/lib/text_file.h"

#include <fts.h>
#include <strings.h>
#include <sys/stat.h>

enum { MOST_DEPTH = 8, FILE_MAX_BYTES = 256 << 20 };

const char *test_outcome_name(enum test_outcome outcome)
{
    static const char *const names[TEST_OUTCOME_COUNT] = {"skipped", "pass", "warn", "fail",
                                                          "error"};

    return names[outcome];
}

enum err results_add(struct results *results, const char *name, enum test_outcome outcome,
                     const char *message, struct error *err)
{
    TRY_ALLOC(
        VEC_PUSH(results->arena, &results->tests, (struct test_result){name, outcome, message}));
    return OK;
}

static enum err read_file(bool *known, struct results *results, const char *path, struct error *err)
{
    const char *text;

    TRY(text_file_read(&text, results->arena, path, FILE_MAX_BYTES, err));
    text += strspn(text, " \t\r\n");
    return *text == '<' ? results_read_junit(known, results, text, err)
                        : results_read_json(known, results, text, err);
}

static enum err take_file(struct results *results, const char *found, bool named, struct error *err)
{
    const char *path =
        arena_strdup(results->arena, text_starts_with(found, "./") ? found + 2 : found);
    bool known = false;
    ERROR(unread);

    TRY_ALLOC(path);
    if (text_list_has(&results->files, path))
        return OK;
    enum err code = read_file(&known, results, path, &unread);
    if (code == ERR_MEMORY)
        return error_move(err, &unread);
    if (!known && !named)
        return OK;
    TRY_ALLOC(VEC_PUSH(results->arena, &results->files, path));
    if (code == OK && known)
        return OK;
    const char *why = code == OK ? "it is in none of the known formats" : error_message(&unread);
    return results_add(results, path, TEST_ERROR,
                       phrase(results->arena, "cannot read these results: %s", why), err);
}

static bool is_fresh(const struct stat *status, struct timespec since)
{
    struct timespec written = status->st_mtim;

    return written.tv_sec > since.tv_sec ||
           (written.tv_sec == since.tv_sec && written.tv_nsec >= since.tv_nsec);
}

static bool may_hold_results(const char *name)
{
    const char *extension = strrchr(name, '.');

    return extension &&
           (strcasecmp(extension, ".json") == 0 || strcasecmp(extension, ".xml") == 0) &&
           !text_equal(name, "manifest.json");
}

static bool is_passed_over(const FTSENT *folder)
{
    static const char *const names[] = {"node_modules", "site-packages", "__pycache__",
                                        "dbt_packages"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(folder->fts_name, names[i]))
            return true;
    return folder->fts_name[0] == '.' || folder->fts_level >= MOST_DEPTH;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void close_walk(FTS **walk)
{
    if (*walk)
        fts_close(*walk);
}

enum err results_collect(struct results *results, const char *path, bool required,
                         struct timespec since, struct error *err)
{
    char *roots[] = {(char *)path, NULL};
    CLEANUP(close_walk) FTS *walk =
        fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
    size_t before = results->files.count;

    TRY_ALLOC(walk);
    for (FTSENT *entry; (entry = fts_read(walk));) {
        bool named = entry->fts_level == 0;

        if (entry->fts_info == FTS_D && !named && is_passed_over(entry))
            fts_set(walk, entry, FTS_SKIP);
        if (entry->fts_info == FTS_F && (named || may_hold_results(entry->fts_name)) &&
            is_fresh(entry->fts_statp, since))
            TRY(take_file(results, entry->fts_path,
                          named || text_equal(entry->fts_name, "run_results.json"), err));
    }
    if (required && results->files.count == before)
        return results_add(results, path, TEST_ERROR, "the command wrote no results here", err);
    return OK;
}
