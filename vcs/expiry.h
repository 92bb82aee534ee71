/* Commits whose outside files retention has let go. The commits themselves stay, and still verify.
 *
 * A commit is marked before any file is deleted, and no ref or merge takes up a marked one. */
#pragma once

#include "vcs/repo.h"

enum err expiry_mark(struct repo *txn, const struct oid *commit, int64_t time_us, struct error *err)
    MUST_CHECK;
/* For a commit that is leaving the store. */
enum err expiry_unmark(struct repo *txn, const struct oid *commit, struct error *err) MUST_CHECK;
/* 0 if it has not expired. */
enum err expiry_time(int64_t *time_us, struct repo *repo, const struct oid *commit,
                     struct error *err) MUST_CHECK;
/* ERR_EXPIRED if it has, or has left the store. */
enum err expiry_require_retained(struct repo *repo, const struct link *commit, struct error *err)
    MUST_CHECK;
