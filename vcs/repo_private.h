/* The inside of a repository, for the files of vcs/ alone. */
#pragma once

#include "vcs/repo.h"

#include <stdatomic.h>

enum { REPO_CHECKED_SLOTS = 1 << 14 };

struct repo {
    struct repo_shared *shared;
    struct kv *kv;
    bool recheck; /* hash every object that is read, even one that has matched before */
};

struct repo_shared {
    struct repo handle;
    struct oid catalog_id;
    struct signer signer;
    uint64_t last_position; /* belongs to the writer */
    _Atomic uint64_t checked[REPO_CHECKED_SLOTS];
};
