#include "tests/unit/vcs/graph.h"

#include "base/file.h"
#include "base/mem.h"

#include <fcntl.h>
#include <unistd.h>

int graph_setup(void **state)
{
    ERROR(err);
    struct graph *graph = mem_zeroed(1, sizeof *graph);

    *state = graph;
    graph->folder = support_folder(&graph->arena);
    return (int)repo_create(&graph->repo, graph->folder, &err);
}

int graph_teardown(void **state)
{
    struct graph *graph = *state;

    repo_close(graph->repo);
    arena_free(&graph->arena);
    mem_free(graph);
    return 0;
}

struct writing {
    struct arena *arena;
    struct link base;
    const change_list *changes;
    struct commit commit; /* written only if it has parents */
};

static enum err write_job(struct repo *txn, void *context, struct error *err)
{
    struct writing *writing = context;

    TRY(tree_apply(&writing->commit.tree, txn, &writing->base, writing->changes, err));
    if (writing->commit.parent_count == 0)
        return OK;
    return commit_write(&writing->commit, writing->arena, txn, (struct slice){0}, err);
}

struct link graph_apply(struct graph *graph, const struct link *tree, const change_list *changes)
{
    ERROR(err);
    struct writing writing = {.base = *tree, .changes = changes};

    assert_ok(repo_write(graph->repo, write_job, &writing, &err));
    return writing.commit.tree;
}

struct commit graph_commit(struct graph *graph, const struct link *first, const struct link *second,
                           const change_list *changes)
{
    ERROR(err);
    struct commit parent;

    assert_ok(commit_read(&parent, &graph->arena, graph->repo, first, &err));
    struct writing writing = {
        .arena = &graph->arena,
        .base = parent.tree,
        .changes = changes ? changes : &(change_list){0},
        .commit = {.parents = {*first}, .parent_count = 1, .author = "ana", .message = "a change"},
    };
    if (second)
        writing.commit.parents[writing.commit.parent_count++] = *second;
    assert_ok(repo_write(graph->repo, write_job, &writing, &err));
    return writing.commit;
}

const change_list *graph_changes(struct graph *graph, const char *text)
{
    change_list *changes = arena_new(&graph->arena, change_list);
    char *rest = arena_strdup(&graph->arena, text);

    while (rest) {
        char *value = strsep(&rest, " ");
        const char *key = strsep(&value, "=");

        assert_true(VEC_PUSH(&graph->arena, changes,
                             (struct change){.key = key, .after = slice_text(value)}));
    }
    return changes;
}

void graph_damage_while_open(struct graph *graph, const char *text)
{
    ERROR(err);
    const char *path = arena_printf(&graph->arena, "%s/store/data.mdb", graph->folder);
    CLEANUP(file_close) int file = open(path, O_WRONLY | O_CLOEXEC);
    struct slice bytes;
    size_t places = 0;

    assert_ok(kv_checkpoint(repo_kv(graph->repo), &err));
    assert_ok(file_read(&bytes, &graph->arena, path, SIZE_MAX / 2, &err));
    for (uint8_t *place; (place = memmem(bytes.data, bytes.size, text, strlen(text))) != NULL;
         places++) {
        *place ^= 1;
        assert_int_equal(pwrite(file, place, 1, place - bytes.data), 1);
    }
    assert_true(places > 0);
}

void graph_damage(struct graph *graph, const char *text)
{
    ERROR(err);

    graph_damage_while_open(graph, text);
    repo_close(graph->repo);
    assert_ok(repo_open(&graph->repo, graph->folder, &err));
}
