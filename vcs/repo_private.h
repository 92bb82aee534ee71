/* The inside of a repository, for the files of vcs/ alone. */
#pragma once

#include "base/map.h"
#include "vcs/repo.h"

#include <stdatomic.h>

enum { REPO_CHECKED_SLOTS = 1 << 14 };

struct repo {
    struct repo_shared *shared;
    struct kv *kv;
    const struct map *loose; /* in place of a store: the `struct slice` of each object, by id */
    bool recheck;            /* hash every object that is read, even one that has matched before */
};

struct repo_shared {
    struct repo handle;
    struct oid catalog_id;
    struct signer signer;
    uint64_t last_position; /* belongs to the writer */
    _Atomic uint64_t checked[REPO_CHECKED_SLOTS];
};
