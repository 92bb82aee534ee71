/* fill FOLDER TABLES COMMITS: gives a stopped, unprotected server's `main` that many tables, and
 * then that many signed commits, each to a random table. The tables' files do not exist. */
#include "base/name.h"
#include "base/random.h"
#include "base/text.h"
#include "coordinator/catalog/content.h"
#include "tests/bench/load/filled.h"
#include "vcs/rev.h"

#include <stdio.h>

enum { COMMITS_PER_TRANSACTION = 1000 };

static int64_t tables, commits;

static enum err put_table(struct draft *draft, int number, struct error *err)
{
    struct arena *arena = draft_arena(draft);
    const char *schema = arena_printf(arena, FILLED_NAMESPACE, number / TABLES_PER_NAMESPACE);
    struct content table = {
        .type = CONTENT_TABLE,
        .id = arena_printf(arena, FILLED_ID, number),
        .location = arena_printf(arena, "s3://lake/warehouse/%s/metadata/00001-%s.metadata.json",
                                 random_uuid().text, random_uuid().text),
        .snapshot_id = random_id()};

    TRY_ALLOC(schema && table.id && table.location);
    const char *name = arena_printf(arena, "%s" NAME_SEPARATOR FILLED_TABLE, schema, number);
    TRY_ALLOC(name);
    random_bytes(&table.hash, sizeof table.hash);
    TRY(content_put(draft, schema, &(struct content){.type = CONTENT_NAMESPACE}, err));
    return content_put(draft, name, &table, err);
}

static enum err commit_tables(struct repo *txn, int64_t first, int64_t count, struct error *err)
{
    ARENA(arena);
    struct resolved head;
    struct draft *draft;
    change_list changes;

    TRY(rev_resolve(&head, &arena, txn, &(struct rev){.name = REF_DEFAULT}, err));
    struct commit commit = {.parents = {head.commit.link}, .parent_count = 1, .author = "bench"};
    TRY(draft_open(&draft, &arena, txn, &head.commit, err));
    for (int64_t number = first; number < first + count; number++)
        TRY(put_table(draft, (int)number, err));
    TRY(draft_changes(&changes, draft, err));
    TRY(tree_apply(&commit.tree, txn, &head.commit.tree, &changes, err));
    TRY(commit_write(&commit, &arena, txn, (struct slice){0}, err));
    return ref_swap(txn, REF_DEFAULT, &head.commit.link.id, &commit.link, err);
}

static enum err create_tables(struct repo *txn, void *context, struct error *err)
{
    (void)context;
    return commit_tables(txn, 0, tables, err);
}

static enum err change_tables(struct repo *txn, void *context, struct error *err)
{
    (void)context;
    for (int count = 0; count < COMMITS_PER_TRANSACTION; count++)
        TRY(commit_tables(txn, random_id() % tables, 1, err));
    return OK;
}

static enum err fill(struct repo *repo, struct error *err)
{
    TRY(repo_write(repo, create_tables, NULL, err));
    for (int64_t made = 0; made < commits; made += COMMITS_PER_TRANSACTION)
        TRY(repo_write(repo, change_tables, NULL, err));
    return OK;
}

int main(int count, char **words)
{
    struct repo *repo;
    ERROR(err);

    if (count != 4 || !text_to_int(&tables, words[2]) || !text_to_int(&commits, words[3]) ||
        tables < 1) {
        fputs("usage: fill FOLDER TABLES COMMITS\n", stderr);
        return 2;
    }
    if (repo_open(&repo, words[1], &err) != OK || fill(repo, &err) != OK)
        fprintf(stderr, "fill: %s\n", error_message(&err));
    repo_close(repo);
    return err.code != OK;
}
