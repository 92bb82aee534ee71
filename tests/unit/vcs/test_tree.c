/* The tree and drafts against a naive model: an array with a slot for each possible key. */
#include "base/text.h"
#include "tests/unit/vcs/graph.h"
#include "vcs/draft.h"

#include <stdio.h>

enum { KEYS = 700, VALUES = 4 };

static struct error err;
static char keys[KEYS][8];
static const char *const values[VALUES] = {NULL, "", "one", "two"};

struct model {
    uint8_t value[KEYS];
};

static const struct model empty;

static bool in_range(const char *key, const struct tree_range *range)
{
    return (!range->prefix || text_starts_with(key, range->prefix)) &&
           (!range->from || strcmp(key, range->from) >= 0);
}

static change_list model_diff(struct arena *arena, const struct model *from, const struct model *to,
                              struct tree_range range)
{
    change_list changes = {0};

    for (size_t i = 0; i < KEYS && (range.limit == 0 || changes.count < range.limit); i++)
        if (from->value[i] != to->value[i] && in_range(keys[i], &range))
            assert_true(VEC_PUSH(arena, &changes,
                                 (struct change){keys[i], slice_text(values[from->value[i]]),
                                                 slice_text(values[to->value[i]])}));
    return changes;
}

/* Scatters a few changes, or fills or clears a run, so that trees of every height come and go. */
static void mutate(struct model *model, uint64_t *seed)
{
    size_t start = support_random(seed, 3) ? support_random(seed, KEYS) : 0;
    size_t size = support_random(seed, 2 * KEYS);
    uint8_t fill = support_random(seed, 2) ? 0 : (uint8_t)support_random(seed, VALUES);

    if (support_random(seed, 3) == 0)
        memset(model->value + start, fill, size < KEYS - start ? size : KEYS - start);
    for (size_t count = support_random(seed, 5); count > 0; count--)
        model->value[support_random(seed, KEYS)] = (uint8_t)support_random(seed, VALUES);
}

static struct tree_range random_range(struct arena *arena, uint64_t *seed)
{
    struct tree_range range = {.limit = support_random(seed, 2) ? 0 : support_random(seed, 20)};

    if (support_random(seed, 2))
        range.prefix = arena_copy(arena, keys[support_random(seed, KEYS)], support_random(seed, 5));
    if (support_random(seed, 2))
        range.from = keys[support_random(seed, KEYS)];
    return range;
}

static void assert_changes(const change_list *got, change_list wanted)
{
    assert_int_equal(got->count, wanted.count);
    for (size_t i = 0; i < wanted.count; i++) {
        assert_string_equal(got->items[i].key, wanted.items[i].key);
        assert_true(slice_equal(got->items[i].before, wanted.items[i].before));
        assert_true(slice_equal(got->items[i].after, wanted.items[i].after));
    }
}

static void assert_entries(const tree_entry_list *got, change_list wanted)
{
    assert_int_equal(got->count, wanted.count);
    for (size_t i = 0; i < wanted.count; i++) {
        assert_string_equal(got->items[i].key, wanted.items[i].key);
        assert_true(slice_equal(got->items[i].value, wanted.items[i].after));
    }
}

static struct link move_tree(struct graph *graph, struct link tree, const struct model *from,
                             const struct model *to)
{
    ARENA(arena);
    change_list changes = model_diff(&arena, from, to, (struct tree_range){0});

    return graph_apply(graph, &tree, &changes);
}

static void check_reads(struct graph *graph, const struct link *tree, const struct model *model,
                        uint64_t *seed)
{
    ARENA(arena);
    struct tree_range range = random_range(&arena, seed);
    tree_entry_list entries;

    assert_ok(tree_list(&entries, &arena, graph->repo, tree, &range, &err));
    assert_entries(&entries, model_diff(&arena, &empty, model, range));
    for (size_t i = support_random(seed, 30); i < KEYS; i += 30) {
        struct slice value;

        assert_ok(tree_get(&value, &arena, graph->repo, tree, keys[i], &err));
        assert_true(slice_equal(value, slice_text(values[model->value[i]])));
    }
}

static void the_tree_follows_the_model_and_its_id_follows_its_contents(void **state)
{
    struct graph *graph = *state;
    struct model model = {0};
    struct link tree = {0};
    uint64_t seed = 1;

    for (size_t round = support_rounds(120); round > 0; round--) {
        ARENA(arena);
        struct model before = model;
        struct link old = tree;
        struct tree_range range = random_range(&arena, &seed);
        change_list changes;

        mutate(&model, &seed);
        tree = move_tree(graph, old, &before, &model);
        struct link at_once = move_tree(graph, (struct link){0}, &empty, &model);
        assert_memory_equal(&tree.id, &at_once.id, OID_SIZE);
        check_reads(graph, &tree, &model, &seed);
        assert_ok(tree_diff(&changes, &arena, graph->repo, &old, &tree, NULL, &err));
        assert_changes(&changes, model_diff(&arena, &before, &model, (struct tree_range){0}));
        assert_ok(tree_diff(&changes, &arena, graph->repo, &tree, &old, &range, &err));
        assert_changes(&changes, model_diff(&arena, &model, &before, range));
    }
}

static void a_change_writes_one_path_and_a_diff_reads_no_other(void **state)
{
    struct graph *graph = *state;
    struct model full;
    change_list changes;

    memset(&full, 2, sizeof full);
    struct link tree = move_tree(graph, (struct link){0}, &empty, &full);
    tree = graph_apply(graph, &tree, graph_changes(graph, "k0005=far-away"));
    struct link next = graph_apply(graph, &tree, graph_changes(graph, "k600=new"));
    assert_in_range(next.position - tree.position, 2, 7);

    graph_damage(graph, "k0005");
    assert_ok(tree_diff(&changes, &graph->arena, graph->repo, &tree, &next, NULL, &err));
    assert_int_equal(changes.count, 1);
    assert_fails(
        tree_diff(&changes, &graph->arena, graph->repo, &(struct link){0}, &next, NULL, &err),
        ERR_CORRUPT, "altered");
}

static void a_draft_shows_its_edits(void **state)
{
    struct graph *graph = *state;
    struct model base = {0};
    struct commit commit = {0};
    uint64_t seed = 2;

    for (size_t round = support_rounds(60); round > 0; round--) {
        ARENA(arena);
        struct model edited = base;
        struct tree_range range = random_range(&arena, &seed);
        struct draft *draft;
        tree_entry_list entries;
        change_list changes;

        mutate(&edited, &seed);
        assert_ok(draft_open(&draft, &arena, graph->repo, &commit, &err));
        for (size_t i = KEYS; i-- > 0;)
            if (edited.value[i] != base.value[i] || i % 50 == 0)
                assert_ok(draft_put(draft, keys[i], slice_text(values[edited.value[i]]), &err));
        assert_ok(draft_list(&entries, draft, &range, &err));
        assert_entries(&entries, model_diff(&arena, &empty, &edited, range));
        assert_ok(draft_changes(&changes, draft, &err));
        assert_changes(&changes, model_diff(&arena, &base, &edited, (struct tree_range){0}));
        commit.tree = graph_apply(graph, &commit.tree, &changes);
        base = edited;
    }
}

static void a_draft_stands_until_what_it_relied_on_changes(void **state)
{
    static const struct {
        const char *change;
        bool stands;
    } cases[] = {
        {"other=2", true}, {"read=2", false}, {"read", false},     {"absent=1", false},
        {"has=2", true},   {"has", false},    {"edited=2", false}, {"list/b=1", false},
        {"list/a", false}, {"lisu=1", true},
    };
    struct graph *graph = *state;
    struct commit base = graph_commit(graph, commit_root(), NULL,
                                      graph_changes(graph, "edited=1 has=1 list/a=1 read=1"));
    struct draft *draft;
    struct slice value;
    tree_entry_list entries;
    text_list relied;
    bool answer = false;

    assert_ok(draft_open(&draft, &graph->arena, graph->repo, &base, &err));
    assert_ok(draft_get(&value, draft, "read", &err));
    assert_ok(draft_get_base(&value, draft, "absent", &err));
    assert_ok(draft_has(&answer, draft, "has", &err));
    assert_ok(draft_put(draft, "edited", slice_text("3"), &err));
    assert_ok(
        draft_list(&entries, draft, &(struct tree_range){.prefix = "list/", .limit = 1}, &err));
    assert_ok(draft_keys(&relied, draft, &err));
    assert_int_equal(relied.count, 3);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct link later = graph_apply(graph, &base.tree, graph_changes(graph, cases[i].change));

        assert_ok(draft_stands(&answer, draft, graph->repo, &later, &err));
        assert_int_equal(answer, cases[i].stands);
    }
    assert_fails(draft_put(draft, "big", slice_of("", TREE_MAX_VALUE + 1), &err), ERR_LIMIT,
                 "limit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(the_tree_follows_the_model_and_its_id_follows_its_contents),
        GRAPH_TEST(a_change_writes_one_path_and_a_diff_reads_no_other),
        GRAPH_TEST(a_draft_shows_its_edits),
        GRAPH_TEST(a_draft_stands_until_what_it_relied_on_changes),
    };

    for (int i = 0; i < KEYS; i++)
        snprintf(keys[i], sizeof keys[i], "k%03d", i);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
