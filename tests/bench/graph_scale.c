/* graph_scale FOLDER TABLES COMMITS: builds a history of that size in a new folder, and prints what
 * each operation on the commit graph then costs. Nothing here touches HTTP or a warehouse. */
#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "vcs/draft.h"
#include "vcs/merge.h"
#include "vcs/rev.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { VALUE_BYTES = 200, COMMITS_PER_FILL = 1000, SAMPLES = 301, WRITERS = 16, WRITES_EACH = 500 };

static struct repo *repo;
static int64_t tables, commits;

static const char *table_key(struct arena *arena, int64_t number)
{
    return arena_printf(arena, "cschema_%03d\x1ftable_%06d", (int)(number / 100), (int)number);
}

static enum err read_rev(struct resolved *resolved, struct arena *arena, struct repo *from,
                         const char *text, struct error *err)
{
    struct rev rev;

    TRY_ALLOC(text);
    TRY(rev_parse(&rev, arena, text, err));
    return rev_resolve(resolved, arena, from, &rev, err);
}

static enum err edit(struct draft *draft, int64_t table, struct error *err)
{
    const char *key = table_key(draft_arena(draft), table);
    uint8_t value[VALUE_BYTES];

    TRY_ALLOC(key);
    random_bytes(value, sizeof value);
    return draft_put(draft, key, slice_of(value, sizeof value), err);
}

struct write {
    const char *branch;
    int64_t first_table, table_count;
    const char *merged; /* a branch to merge, in place of those edits */
};

static enum err take_source(struct commit *commit, struct draft *draft, struct repo *txn,
                            const char *branch, struct error *err)
{
    struct resolved source;
    struct merge_plan plan;

    TRY(read_rev(&source, draft_arena(draft), txn, branch, err));
    TRY(merge_plan(&plan, draft_arena(draft), txn, &source.commit.link, &commit->parents[0], err));
    VEC_EACH(entry, &plan.entries)
        TRY(draft_put(draft, entry->key, entry->source, err));
    commit->parents[commit->parent_count++] = source.commit.link;
    return OK;
}

static enum err write_job(struct repo *txn, void *context, struct error *err)
{
    ARENA(arena);
    const struct write *write = context;
    struct resolved head;
    struct draft *draft;
    change_list changes;

    TRY(read_rev(&head, &arena, txn, write->branch, err));
    struct commit commit = {.parents = {head.commit.link}, .parent_count = 1, .author = "bench"};
    TRY(draft_open(&draft, &arena, txn, &head.commit, err));
    for (int64_t at = 0; at < write->table_count; at++)
        TRY(edit(draft, write->first_table + at, err));
    if (write->merged)
        TRY(take_source(&commit, draft, txn, write->merged, err));
    TRY(draft_changes(&changes, draft, err));
    TRY(tree_apply(&commit.tree, txn, &head.commit.tree, &changes, err));
    TRY(commit_write(&commit, &arena, txn, (struct slice){0}, err));
    return ref_swap(txn, write->branch, &head.commit.link.id, &commit.link, err);
}

static enum err commit_on(struct repo *to, const char *branch, struct error *err)
{
    return repo_write(to, write_job, &(struct write){branch, random_id() % tables, 1, NULL}, err);
}

static enum err fill_job(struct repo *txn, void *context, struct error *err)
{
    (void)context;
    for (int count = 0; count < COMMITS_PER_FILL; count++)
        TRY(commit_on(txn, REF_DEFAULT, err));
    return OK;
}

static enum err branch_job(struct repo *txn, void *context, struct error *err)
{
    ARENA(arena);
    struct resolved head;

    TRY(read_rev(&head, &arena, txn, REF_DEFAULT, err));
    return ref_create(txn, &(struct ref){.name = context, .head = head.commit.link}, err);
}

static enum err do_commit(struct arena *arena, struct error *err)
{
    (void)arena;
    return commit_on(repo, REF_DEFAULT, err);
}

static enum err do_branch_commit_merge(struct arena *arena, struct error *err)
{
    char *name = arena_printf(arena, "work-%s", random_uuid().text);

    TRY_ALLOC(name);
    TRY(repo_write(repo, branch_job, name, err));
    TRY(commit_on(repo, name, err));
    return repo_write(repo, write_job, &(struct write){.branch = REF_DEFAULT, .merged = name}, err);
}

static enum err do_get(struct arena *arena, struct error *err)
{
    const char *key = table_key(arena, random_id() % tables);
    struct resolved head;
    struct slice value;

    TRY_ALLOC(key);
    TRY(read_rev(&head, arena, repo, REF_DEFAULT, err));
    return tree_get(&value, arena, repo, &head.commit.tree, key, err);
}

static enum err do_diff(struct arena *arena, struct error *err)
{
    struct resolved from;
    struct resolved to;
    change_list changes;

    TRY(read_rev(&from, arena, repo, REF_DEFAULT "~3", err));
    TRY(read_rev(&to, arena, repo, REF_DEFAULT, err));
    return tree_diff(&changes, arena, repo, &from.commit.tree, &to.commit.tree, NULL, err);
}

static enum err do_go_back(struct arena *arena, struct error *err)
{
    struct resolved old;

    return read_rev(&old, arena, repo,
                    arena_printf(arena, REF_DEFAULT "~%d", (int)(random_id() % commits)), err);
}

static int compare_times(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static enum err measure(const char *label, enum err (*operation)(struct arena *, struct error *),
                        struct error *err)
{
    int64_t times[SAMPLES];

    for (size_t at = 0; at < SAMPLES; at++) {
        ARENA(arena);
        int64_t start = clock_monotonic();

        TRY(operation(&arena, err));
        times[at] = clock_monotonic() - start;
    }
    qsort(times, SAMPLES, sizeof *times, compare_times);
    printf("%-32s %8lld us (median)\n", label, (long long)times[SAMPLES / 2]);
    return OK;
}

static void *keep_committing(void *err)
{
    for (int count = 0; count < WRITES_EACH && commit_on(repo, REF_DEFAULT, err) == OK; count++)
        continue;
    return NULL;
}

static enum err measure_writers(struct error *err)
{
    pthread_t threads[WRITERS];
    struct error errors[WRITERS] = {0};
    int64_t start = clock_monotonic();
    size_t started = 0;

    while (started < WRITERS &&
           pthread_create(&threads[started], NULL, keep_committing, &errors[started]) == 0)
        started++;
    for (size_t at = 0; at < started; at++) {
        pthread_join(threads[at], NULL);
        if (errors[at].code != OK)
            error_move(err, &errors[at]);
    }
    printf("%2zu writers %30lld commits a second\n", started,
           (long long)((int64_t)started * WRITES_EACH * SECOND_US / (clock_monotonic() - start)));
    return err->code;
}

static enum err run(const char *folder, struct error *err)
{
    ARENA(arena);
    const char *data = arena_printf(&arena, "%s/store/data.mdb", folder);
    struct stat status;

    TRY_ALLOC(data);
    TRY(repo_create(&repo, folder, err));
    TRY(repo_write(repo, write_job, &(struct write){REF_DEFAULT, 0, tables, NULL}, err));
    for (int64_t made = 0; made < commits; made += COMMITS_PER_FILL)
        TRY(repo_write(repo, fill_job, NULL, err));
    if (stat(data, &status) == 0)
        printf("%-32s %8lld bytes a commit\n", "store", (long long)(status.st_size / commits));
    TRY(measure("commit", do_commit, err));
    TRY(measure("branch, commit and merge", do_branch_commit_merge, err));
    TRY(measure("read a table at the head", do_get, err));
    TRY(measure("diff of three commits", do_diff, err));
    TRY(measure("go back to any commit", do_go_back, err));
    return measure_writers(err);
}

int main(int count, char **words)
{
    ERROR(err);

    if (count != 4 || !text_to_int(&tables, words[2]) || !text_to_int(&commits, words[3]) ||
        tables < 1 || commits < 1) {
        fputs("usage: graph_scale FOLDER TABLES COMMITS\n", stderr);
        return 2;
    }
    if (run(words[1], &err) != OK)
        fprintf(stderr, "graph_scale: %s\n", error_message(&err));
    repo_close(repo);
    return err.code != OK;
}
