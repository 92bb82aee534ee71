/* Reading the signed moves of protected refs, which ref_record_move() writes.
 *
 * A signed commit alone does not show that it was ever on `main`; these do. */
#pragma once

#include "vcs/repo.h"
#include "vcs/seal.h"

struct move {
    const char *ref;
    uint64_t counter;    /* from 1, for each name */
    struct oid from, to; /* zero where the ref did not exist or was not protected */
    int64_t time_us;
    struct oid rules; /* the default branch's head at that moment; zero in its own moves */
    struct sealed sealed;
};

enum err move_decode(struct move *move, struct arena *arena, struct slice bytes, struct error *err)
    MUST_CHECK;
/* Where it led or, for a deletion, where it came from. */
const struct oid *move_commit(const struct move *move);
/* All encoded moves, by ref and then by counter, as the values of the entries. */
enum err move_list(kv_entry_list *moves, struct arena *arena, struct repo *repo, struct error *err)
    MUST_CHECK;
