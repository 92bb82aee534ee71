/* First-parent chains, which are what Nessie calls a ref's history. */
#pragma once

#include "coordinator/api/http/http.h"
#include "vcs/commit.h"

bool lineage_is_root(const struct link *link);

struct lineage_step {
    struct oid id;
    uint64_t generation;
};

/* A whole chain, newest first and ending at the root. */
typedef VEC(struct lineage_step) lineage;

enum err lineage_read(lineage *chain, struct request *request, const struct link *head,
                      struct error *err) MUST_CHECK;

struct divergence {
    size_t ahead, behind, total;
    struct oid ancestor;
};

/* Where the chain from `head` leaves `trunk`. Reads only the commits that are ahead. */
enum err lineage_compare(struct divergence *divergence, struct request *request,
                         const lineage *trunk, const struct link *head, struct error *err)
    MUST_CHECK;
