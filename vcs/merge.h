/* Ancestry, and the three-way merge by key. What a value means is the caller's business. */
#pragma once

#include "vcs/commit.h"
#include "vcs/tree.h"

/* A commit is its own ancestor. */
enum err merge_is_ancestor(bool *answer, struct repo *repo, const struct link *ancestor,
                           const struct link *descendant, struct error *err) MUST_CHECK;

/* The common ancestors that no other one descends from, newest first. Never empty. */
enum err merge_bases(link_list *bases, struct arena *arena, struct repo *repo, const struct link *a,
                     const struct link *b, struct error *err) MUST_CHECK;
/* The same between `b` and a merge of several commits. */
enum err merge_bases_of_all(link_list *bases, struct arena *arena, struct repo *repo,
                            const struct link *a, size_t a_count, const struct link *b,
                            struct error *err) MUST_CHECK;
/* The commits that `source` has and `target` lacks, newest first. */
enum err merge_exclusive(link_list *commits, struct arena *arena, struct repo *repo,
                         const struct link *source, const struct link *target, struct error *err)
    MUST_CHECK;

/* A key that the source changed. */
struct merge_entry {
    const char *key;
    struct slice base, source;
    /* Several merge bases changed this key each their own way, so no value can serve as its base.
     */
    bool ambiguous;
};

/* What one side did, ready to be replayed on another. */
struct merge_plan {
    struct link base_tree; /* of the newest base */
    struct link source_tree;
    VEC(struct merge_entry) entries; /* in key order */
};

/* What `source` changed since its merge base with `target`. Several bases are merged first. */
enum err merge_plan(struct merge_plan *plan, struct arena *arena, struct repo *repo,
                    const struct link *source, const struct link *target, struct error *err)
    MUST_CHECK;
/* The step from one tree to another: a cherry-pick, or backwards a revert. */
enum err merge_plan_between(struct merge_plan *plan, struct arena *arena, struct repo *repo,
                            const struct link *base_tree, const struct link *source_tree,
                            struct error *err) MUST_CHECK;

enum merge_verdict {
    MERGE_SAME,     /* the target already has the source's value */
    MERGE_TAKE,     /* only the source changed it */
    MERGE_DIVERGED, /* both did, differently */
};

enum merge_verdict merge_judge(const struct merge_entry *entry, struct slice target);
