/* A hash of a multiset, which can be added up from the hashes of its parts in any order.
 *
 * A sum of 256-bit hashes falls to Wagner's generalised birthday attack, and writers choose their
 * files' names. This is LtHash: 1,024 sums of 16 bits, whose collisions are a lattice problem. */
#pragma once

#include "base/oid.h"

enum { SET_SUM_LANES = 1024 };

/* Zero is the empty set. */
struct set_sum {
    uint16_t lanes[SET_SUM_LANES];
};

void set_sum_add_member(struct set_sum *sum, const struct oid *member);
void set_sum_add(struct set_sum *restrict sum, const struct set_sum *restrict more);
/* The same on every machine. */
struct oid set_sum_digest(const struct set_sum *sum);
