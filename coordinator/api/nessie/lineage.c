#include "coordinator/api/nessie/lineage.h"

#include <stdlib.h>

bool lineage_is_root(const struct link *link)
{
    return oid_equal(&link->id, &commit_root()->id);
}

/* Describes the commit at `link`, and moves that to its first parent. */
static enum err step_back(struct lineage_step *step, struct link *link, struct request *request,
                          struct error *err)
{
    ARENA(scratch);
    struct commit commit;

    *step = (struct lineage_step){.id = link->id};
    if (lineage_is_root(link))
        return OK;
    TRY(cancel_check(request->cancel, err));
    TRY(commit_read(&commit, &scratch, request->services->repo, link, err));
    step->generation = commit.generation;
    *link = commit.parents[0];
    return OK;
}

enum err lineage_read(lineage *chain, struct request *request, const struct link *head,
                      struct error *err)
{
    struct link link = *head;
    struct lineage_step step;

    *chain = (lineage){0};
    do {
        TRY(step_back(&step, &link, request, err));
        TRY_ALLOC(VEC_PUSH(request->arena, chain, step));
    } while (step.generation > 0);
    return OK;
}

static int newest_first(const void *a, const void *b)
{
    const struct lineage_step *first = a, *second = b;

    return (first->generation < second->generation) - (first->generation > second->generation);
}

enum err lineage_compare(struct divergence *divergence, struct request *request,
                         const lineage *trunk, const struct link *head, struct error *err)
{
    struct link link = *head;
    struct lineage_step step;

    for (size_t ahead = 0;; ahead++) {
        TRY(step_back(&step, &link, request, err));

        const struct lineage_step *peer =
            bsearch(&step, trunk->items, trunk->count, sizeof(step), newest_first);
        if (peer && oid_equal(&peer->id, &step.id)) {
            size_t behind = (size_t)(peer - trunk->items);

            *divergence =
                (struct divergence){ahead, behind, ahead + trunk->count - 1 - behind, step.id};
            return OK;
        }
    }
}
