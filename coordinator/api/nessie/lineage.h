/* First-parent chains, which are what Nessie calls a ref's history. */
#pragma once

#include "vcs/commit.h"

bool lineage_is_root(const struct link *link);
/* The newest commit that is on both chains, found in O(log² n) reads. */
enum err lineage_fork(struct link *fork, uint64_t *depth, struct repo *repo, const struct commit *a,
                      const struct commit *b, struct error *err) MUST_CHECK;
