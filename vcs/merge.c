#include "vcs/merge.h"

/* How often the merge of the bases may look further back for one key. A key that needs more is
 * ambiguous, which is safe: it bounds the work on a long ladder of criss-cross merges. */
enum { MAX_LOOKS_BACK = 64 };

/* The merge of some commits, worked out one key at a time and never stored. */
struct blend {
    link_list commits;
    struct link *trees;
    struct blend **below; /* [n], found on demand: the bases of commit n and those before it */
};

struct planner {
    struct arena *arena;
    struct repo *repo;
    int looks_left;
};

struct blended {
    struct slice value;
    bool ambiguous;
};

static enum err tree_of(struct link *tree, struct repo *repo, const struct link *link,
                        struct error *err)
{
    ARENA(arena);
    struct commit commit;

    TRY(commit_read(&commit, &arena, repo, link, err));
    *tree = commit.tree;
    return OK;
}

static enum err blend_bases(struct blend **result, struct planner *planner, const struct link *a,
                            size_t a_count, const struct link *b, struct error *err)
{
    struct blend *blend = arena_new(planner->arena, struct blend);

    TRY_ALLOC(blend);
    TRY(merge_bases_of_all(&blend->commits, planner->arena, planner->repo, a, a_count, b, err));
    TRY_ALLOC(blend->trees =
                  arena_array(planner->arena, blend->commits.count, sizeof(struct link)));
    TRY_ALLOC(blend->below = (struct blend **)arena_array(planner->arena, blend->commits.count,
                                                          sizeof(struct blend *)));
    for (size_t at = 0; at < blend->commits.count; at++)
        TRY(tree_of(&blend->trees[at], planner->repo, &blend->commits.items[at], err));
    *result = blend;
    return OK;
}

static bool agree(struct blended a, struct blended b)
{
    return !a.ambiguous && !b.ambiguous && slice_equal(a.value, b.value);
}

static enum err blend_get(struct blended *result, struct planner *planner, struct blend *blend,
                          const char *key, struct error *err);

/* Merges the value in commit `at`, which differs, into that of the commits before it. */
static enum err reconcile(struct blended *result, struct planner *planner, struct blend *blend,
                          size_t at, const char *key, struct blended next, struct error *err)
{
    const struct link *commits = blend->commits.items;
    struct blended base = {.ambiguous = true};

    if (planner->looks_left-- > 0) {
        if (!blend->below[at])
            TRY(blend_bases(&blend->below[at], planner, commits, at, &commits[at], err));
        TRY(blend_get(&base, planner, blend->below[at], key, err));
    }
    if (agree(base, *result))
        *result = next;
    else if (!agree(base, next))
        result->ambiguous = true;
    return OK;
}

static enum err blend_get(struct blended *result, struct planner *planner, struct blend *blend,
                          const char *key, struct error *err)
{
    for (size_t at = 0; at < blend->commits.count; at++) {
        struct blended next = {0};

        TRY(tree_get(&next.value, planner->arena, planner->repo, &blend->trees[at], key, err));
        if (at == 0)
            *result = next;
        else if (!agree(*result, next))
            TRY(reconcile(result, planner, blend, at, key, next, err));
    }
    return OK;
}

/* The blend's value is always that of one of its commits, so no other key can have changed. */
static enum err keys_unlike_any_base(text_list *keys, struct planner *planner,
                                     const struct blend *bases, const struct link *source_tree,
                                     struct error *err)
{
    for (size_t at = 0; at < bases->commits.count; at++) {
        change_list changes;

        TRY(tree_diff(&changes, planner->arena, planner->repo, &bases->trees[at], source_tree, NULL,
                      err));
        VEC_EACH(change, &changes)
            TRY_ALLOC(VEC_PUSH(planner->arena, keys, change->key));
    }
    text_list_sort_unique(keys);
    return OK;
}

static enum err plan_over_blend(struct merge_plan *plan, struct planner *planner,
                                struct blend *bases, struct error *err)
{
    text_list keys = {0};

    TRY(keys_unlike_any_base(&keys, planner, bases, &plan->source_tree, err));
    VEC_EACH(key, &keys) {
        struct blended base = {0};
        struct blended source = {0};

        planner->looks_left = MAX_LOOKS_BACK;
        TRY(blend_get(&base, planner, bases, *key, err));
        TRY(tree_get(&source.value, planner->arena, planner->repo, &plan->source_tree, *key, err));
        if (!agree(base, source))
            TRY_ALLOC(
                VEC_PUSH(planner->arena, &plan->entries,
                         (struct merge_entry){*key, base.value, source.value, base.ambiguous}));
    }
    return OK;
}

enum err merge_plan(struct merge_plan *plan, struct arena *arena, struct repo *repo,
                    const struct link *source, const struct link *target, struct error *err)
{
    struct planner planner = {.arena = arena, .repo = repo};
    struct blend *bases = NULL;
    struct link source_tree;

    TRY(blend_bases(&bases, &planner, source, 1, target, err));
    TRY(tree_of(&source_tree, repo, source, err));
    if (bases->commits.count == 1)
        return merge_plan_between(plan, arena, repo, &bases->trees[0], &source_tree, err);
    *plan = (struct merge_plan){.base_tree = bases->trees[0], .source_tree = source_tree};
    return plan_over_blend(plan, &planner, bases, err);
}

enum err merge_plan_between(struct merge_plan *plan, struct arena *arena, struct repo *repo,
                            const struct link *base_tree, const struct link *source_tree,
                            struct error *err)
{
    change_list changes;

    *plan = (struct merge_plan){.base_tree = *base_tree, .source_tree = *source_tree};
    TRY(tree_diff(&changes, arena, repo, &plan->base_tree, &plan->source_tree, NULL, err));
    VEC_EACH(change, &changes)
        TRY_ALLOC(
            VEC_PUSH(arena, &plan->entries,
                     (struct merge_entry){change->key, change->before, change->after, false}));
    return OK;
}

enum merge_verdict merge_judge(const struct merge_entry *entry, struct slice target)
{
    if (slice_equal(entry->source, target))
        return MERGE_SAME;
    return !entry->ambiguous && slice_equal(entry->base, target) ? MERGE_TAKE : MERGE_DIVERGED;
}
