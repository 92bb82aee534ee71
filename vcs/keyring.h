/* The chain of keys that have signed for a catalog. Each is vouched for by the one before it. */
#pragma once

#include "vcs/repo.h"
#include "vcs/seal.h"

/* One link of the chain. The first key vouches for itself. */
struct rotation {
    uint64_t serial; /* from 1 */
    struct public_key key;
    int64_t time_us;
    struct sealed sealed;
};

enum err rotation_decode(struct rotation *rotation, struct slice bytes, struct error *err)
    MUST_CHECK;

/* The encoded rotations, oldest first, as the values of the entries. */
enum err keyring_list(kv_entry_list *rotations, struct arena *arena, struct repo *repo,
                      struct error *err) MUST_CHECK;
/* The newest; its serial is 0 if there is none. */
enum err keyring_last(struct rotation *rotation, struct arena *arena, struct repo *repo,
                      struct error *err) MUST_CHECK;
/* Has the repository's present signer vouch for `key`. */
enum err keyring_add(struct repo *txn, const struct public_key *key, struct error *err) MUST_CHECK;
