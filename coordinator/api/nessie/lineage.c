#include "coordinator/api/nessie/lineage.h"

bool lineage_is_root(const struct link *link)
{
    return oid_equal(&link->id, &commit_root()->id);
}

enum err lineage_fork(struct link *fork, uint64_t *depth, struct repo *repo, const struct commit *a,
                      const struct commit *b, struct error *err)
{
    /* The chains agree at `*depth`, and not past `most`. */
    uint64_t most = a->depth < b->depth ? a->depth : b->depth;

    *fork = *commit_root();
    *depth = 0;
    while (*depth < most) {
        uint64_t middle = most - ((most - *depth) / 2);
        struct commit on_a = *a, on_b = *b;
        ARENA(scratch);

        TRY(commit_seek(&on_a, &scratch, repo, COMMIT_DEPTH, (int64_t)middle, err));
        TRY(commit_seek(&on_b, &scratch, repo, COMMIT_DEPTH, (int64_t)middle, err));
        if (oid_equal(&on_a.link.id, &on_b.link.id)) {
            *fork = on_a.link;
            *depth = middle;
        } else {
            most = middle - 1;
        }
    }
    return OK;
}
