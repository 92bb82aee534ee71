/* Ancestry and merge plans on random graphs, against a model that keeps sets of ancestors. */
#include "tests/unit/vcs/graph.h"
#include "vcs/merge.h"

enum { COMMITS = 48, KEYS = 4, BRANCHES = 4, AMBIGUOUS = -1 };

static struct error err;
static const char *const keys[KEYS] = {"a", "b", "c", "d"};
static const char *const values[] = {NULL, "1", "2", "3"};

struct model {
    struct commit commits[COMMITS];
    uint64_t ancestors[COMMITS]; /* a bit for each, itself included */
    int value[COMMITS][KEYS];
};

static uint64_t bit(int commit)
{
    return UINT64_C(1) << commit;
}

static void grow(struct model *model, struct graph *graph, uint64_t *seed)
{
    int heads[BRANCHES] = {0};
    int earlier[BRANCHES] = {0};

    *model = (struct model){.commits = {{.link = *commit_root()}}, .ancestors = {1}};
    for (int next = 1; next < COMMITS; next++) {
        size_t branch = support_random(seed, BRANCHES);
        size_t key = support_random(seed, KEYS);
        int first = heads[branch];
        /* Merging a head that has since moved makes criss-crosses. */
        int second = (support_random(seed, 2) ? heads : earlier)[support_random(seed, BRANCHES)];
        bool merges = second != first && support_random(seed, 3) > 0;

        memcpy(model->value[next], model->value[first], sizeof model->value[next]);
        model->value[next][key] = (int)support_random(seed, COUNT_OF(values));
        struct change change = {.key = keys[key],
                                .after = slice_text(values[model->value[next][key]])};
        model->commits[next] = graph_commit(graph, &model->commits[first].link,
                                            merges ? &model->commits[second].link : NULL,
                                            &(change_list){&change, 1, 1});
        model->ancestors[next] =
            bit(next) | model->ancestors[first] | (merges ? model->ancestors[second] : 0);
        earlier[branch] = first;
        heads[branch] = next;
    }
}

static uint64_t model_bases(const struct model *model, uint64_t common)
{
    uint64_t bases = common;

    for (int i = 0; i < COMMITS; i++)
        if (common & bit(i))
            bases &= ~model->ancestors[i] | bit(i);
    return bases;
}

static int take_newest(const struct model *model, uint64_t *set)
{
    int newest = __builtin_ctzll(*set);

    for (int i = 0; i < COMMITS; i++)
        if ((*set & bit(i)) && model->commits[i].generation >= model->commits[newest].generation)
            newest = i;
    *set &= ~bit(newest);
    return newest;
}

/* The key's value once the best of the `common` ancestors have been merged with each other. */
static int model_base_value(const struct model *model, uint64_t common, size_t key)
{
    uint64_t bases = model_bases(model, common);
    int first = take_newest(model, &bases);
    uint64_t merged = model->ancestors[first];
    int value = model->value[first][key];

    while (bases) {
        int next = take_newest(model, &bases);
        int theirs = model->value[next][key];
        int base = model_base_value(model, merged & model->ancestors[next], key);

        if (value != theirs && base != theirs)
            value = base == value && base != AMBIGUOUS ? theirs : AMBIGUOUS;
        merged |= model->ancestors[next];
    }
    return value;
}

static void assert_newest_first(const struct model *model, const link_list *links, uint64_t set)
{
    assert_int_equal(links->count, __builtin_popcountll(set));
    VEC_EACH(link, links)
        assert_true(oid_equal(&link->id, &model->commits[take_newest(model, &set)].link.id));
}

static size_t check_plan(const struct model *model, const struct merge_plan *plan, int source,
                         int target)
{
    size_t at = 0;
    size_t ambiguous = 0;

    for (size_t key = 0; key < KEYS; key++) {
        int base =
            model_base_value(model, model->ancestors[source] & model->ancestors[target], key);

        if (base == model->value[source][key])
            continue;
        assert_true(at < plan->entries.count);
        const struct merge_entry *entry = &plan->entries.items[at++];
        assert_string_equal(entry->key, keys[key]);
        assert_int_equal(entry->ambiguous, base == AMBIGUOUS);
        assert_true(base == AMBIGUOUS || slice_equal(entry->base, slice_text(values[base])));
        assert_true(slice_equal(entry->source, slice_text(values[model->value[source][key]])));
        ambiguous += entry->ambiguous;
    }
    assert_int_equal(at, plan->entries.count);
    return ambiguous;
}

static size_t check_pair(const struct model *model, struct repo *repo, int a, int b)
{
    ARENA(arena);
    const struct link *source = &model->commits[a].link;
    const struct link *target = &model->commits[b].link;
    struct merge_plan plan;
    link_list links;
    bool answer = false;

    assert_ok(merge_is_ancestor(&answer, repo, source, target, &err));
    assert_int_equal(answer, (model->ancestors[b] & bit(a)) != 0);
    assert_ok(merge_bases(&links, &arena, repo, source, target, &err));
    assert_newest_first(model, &links,
                        model_bases(model, model->ancestors[a] & model->ancestors[b]));
    assert_ok(merge_exclusive(&links, &arena, repo, source, target, &err));
    assert_newest_first(model, &links, model->ancestors[a] & ~model->ancestors[b]);
    assert_ok(merge_plan(&plan, &arena, repo, source, target, &err));
    return check_plan(model, &plan, a, b);
}

static void random_graphs_agree_with_the_model(void **state)
{
    static struct model model;
    struct graph *graph = *state;
    uint64_t seed = 3;
    size_t ambiguous = 0;

    for (size_t round = support_rounds(4); round > 0; round--) {
        grow(&model, graph, &seed);
        for (int pair = 0; pair < 200; pair++) {
            int a = (int)support_random(&seed, COMMITS);

            ambiguous += check_pair(&model, graph->repo, a, (int)support_random(&seed, COMMITS));
        }
    }
    assert_true(ambiguous > 0);
}

static void a_key_is_taken_only_if_the_target_left_it_alone(void **state)
{
    struct merge_entry entry = {.key = "a", .base = slice_text("1"), .source = slice_text("2")};

    (void)state;
    assert_int_equal(merge_judge(&entry, slice_text("1")), MERGE_TAKE);
    assert_int_equal(merge_judge(&entry, slice_text("2")), MERGE_SAME);
    assert_int_equal(merge_judge(&entry, (struct slice){0}), MERGE_DIVERGED);
    entry.ambiguous = true;
    assert_int_equal(merge_judge(&entry, slice_text("1")), MERGE_DIVERGED);
    assert_int_equal(merge_judge(&entry, slice_text("2")), MERGE_SAME);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(random_graphs_agree_with_the_model),
        cmocka_unit_test(a_key_is_taken_only_if_the_target_left_it_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
