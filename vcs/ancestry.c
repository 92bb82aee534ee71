/* Walks of the graph from two sides at once, in falling generation.
 *
 * All of a commit's children come before it, so when it is reached it is known which sides have it.
 * A walk therefore holds only its frontier, and stops as soon as the answer is settled. */
#include "vcs/merge.h"

#include "vcs/outline.h"

enum mark {
    FROM_A = 1,
    FROM_B = 2,
    FROM_BOTH = FROM_A | FROM_B,
    BELOW_BASE = 4, /* an ancestor of a common ancestor */
    MARK_COMBINATIONS = 8,
};

struct visit {
    struct link link;
    struct link parents[COMMIT_MAX_PARENTS];
    size_t parent_count;
    uint64_t generation;
    unsigned marks;
};

struct frontier {
    struct arena *arena;
    struct repo *repo;
    VEC(struct visit) heap; /* a commit may be in it several times */
    size_t with_marks[MARK_COMBINATIONS];
};

static bool comes_first(const struct visit *a, const struct visit *b)
{
    return a->generation != b->generation ? a->generation > b->generation
                                          : a->link.position > b->link.position;
}

static enum err push(struct frontier *frontier, const struct link *link, unsigned marks,
                     struct error *err)
{
    struct outline commit;

    TRY(outline_read(&commit, frontier->repo, link, err));
    struct visit visit = {commit.link,
                          {commit.parents[0], commit.parents[1]},
                          commit.parent_count,
                          commit.generation,
                          marks};
    TRY_ALLOC(VEC_PUSH(frontier->arena, &frontier->heap, visit));
    struct visit *heap = frontier->heap.items;
    size_t at = frontier->heap.count - 1;
    for (; at > 0 && comes_first(&visit, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = visit;
    frontier->with_marks[marks]++;
    return OK;
}

static struct visit pop_one(struct frontier *frontier)
{
    struct visit *heap = frontier->heap.items;
    struct visit first = heap[0];
    size_t count = --frontier->heap.count;
    size_t at = 0;

    for (size_t child = 1; child < count; at = child, child = (2 * at) + 1) {
        if (child + 1 < count && comes_first(&heap[child + 1], &heap[child]))
            child++;
        if (!comes_first(&heap[child], &heap[count]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
    frontier->with_marks[first.marks]--;
    return first;
}

/* The next commit, with the marks of all the ways that led to it. */
static struct visit pop(struct frontier *frontier)
{
    struct visit visit = pop_one(frontier);

    while (frontier->heap.count > 0 && oid_equal(&frontier->heap.items[0].link.id, &visit.link.id))
        visit.marks |= pop_one(frontier).marks;
    return visit;
}

static enum err push_parents(struct frontier *frontier, const struct visit *visit,
                             struct error *err)
{
    for (size_t at = 0; at < visit->parent_count; at++)
        TRY(push(frontier, &visit->parents[at], visit->marks, err));
    return OK;
}

static bool sides_can_meet(const struct frontier *frontier)
{
    const size_t *count = frontier->with_marks;

    return count[FROM_BOTH] > 0 || (count[FROM_A] > 0 && count[FROM_B] > 0);
}

enum err merge_bases_of_all(link_list *bases, struct arena *arena, struct repo *repo,
                            const struct link *a, size_t a_count, const struct link *b,
                            struct error *err)
{
    ARENA(scratch);
    struct frontier frontier = {.arena = &scratch, .repo = repo};

    *bases = (link_list){0};
    for (size_t at = 0; at < a_count; at++)
        TRY(push(&frontier, &a[at], FROM_A, err));
    TRY(push(&frontier, b, FROM_B, err));
    while (sides_can_meet(&frontier)) {
        struct visit visit = pop(&frontier);

        if (visit.marks == FROM_BOTH) {
            TRY_ALLOC(VEC_PUSH(arena, bases, visit.link));
            visit.marks |= BELOW_BASE;
        }
        TRY(push_parents(&frontier, &visit, err));
    }
    return OK;
}

enum err merge_bases(link_list *bases, struct arena *arena, struct repo *repo, const struct link *a,
                     const struct link *b, struct error *err)
{
    return merge_bases_of_all(bases, arena, repo, a, 1, b, err);
}

enum err merge_exclusive(link_list *commits, struct arena *arena, struct repo *repo,
                         const struct link *source, const struct link *target, struct error *err)
{
    ARENA(scratch);
    struct frontier frontier = {.arena = &scratch, .repo = repo};

    *commits = (link_list){0};
    TRY(push(&frontier, source, FROM_A, err));
    TRY(push(&frontier, target, FROM_B, err));
    while (frontier.with_marks[FROM_A] > 0) {
        struct visit visit = pop(&frontier);

        if (visit.marks == FROM_A)
            TRY_ALLOC(VEC_PUSH(arena, commits, visit.link));
        TRY(push_parents(&frontier, &visit, err));
    }
    return OK;
}

static enum err search_all_parents(bool *found, struct repo *repo, const struct outline *wanted,
                                   const struct link *from, struct error *err)
{
    ARENA(scratch);
    struct frontier frontier = {.arena = &scratch, .repo = repo};

    TRY(push(&frontier, from, FROM_A, err));
    while (!*found && frontier.heap.count > 0) {
        struct visit visit = pop(&frontier);

        *found = oid_equal(&visit.link.id, &wanted->link.id);
        if (visit.generation > wanted->generation)
            TRY(push_parents(&frontier, &visit, err));
    }
    return OK;
}

enum err merge_is_ancestor(bool *answer, struct repo *repo, const struct link *ancestor,
                           const struct link *descendant, struct error *err)
{
    struct outline wanted;
    struct outline on_chain;

    *answer = oid_equal(&ancestor->id, &descendant->id);
    if (*answer)
        return OK;
    TRY(outline_read(&wanted, repo, ancestor, err));
    TRY(outline_read(&on_chain, repo, descendant, err));
    TRY(outline_seek(&on_chain, repo, COMMIT_GENERATION, (int64_t)wanted.generation, err));
    *answer = oid_equal(&on_chain.link.id, &wanted.link.id);
    return *answer ? OK : search_all_parents(answer, repo, &wanted, descendant, err);
}
