#include "vcs/expiry.h"

#include "base/clock.h"
#include "vcs/commit.h"

enum err expiry_mark(struct repo *txn, const struct oid *commit, int64_t time_us, struct error *err)
{
    struct kv_number time = kv_number((uint64_t)time_us);

    return kv_put(repo_kv(txn), KV_EXPIRED, slice_of(commit, OID_SIZE),
                  slice_of(&time, sizeof time), err);
}

enum err expiry_unmark(struct repo *txn, const struct oid *commit, struct error *err)
{
    return kv_delete(repo_kv(txn), KV_EXPIRED, slice_of(commit, OID_SIZE), err);
}

enum err expiry_time(int64_t *time_us, struct repo *repo, const struct oid *commit,
                     struct error *err)
{
    ARENA(scratch);
    struct slice time;

    TRY(kv_get(&time, &scratch, repo_kv(repo), KV_EXPIRED, slice_of(commit, OID_SIZE), err));
    *time_us = (int64_t)kv_number_at_end(time);
    return OK;
}

enum err expiry_require_retained(struct repo *repo, const struct link *commit, struct error *err)
{
    ARENA(scratch);
    struct slice position;
    int64_t time_us;

    if (oid_equal(&commit->id, &commit_root()->id))
        return OK;
    TRY(expiry_time(&time_us, repo, &commit->id, err));
    TRY(kv_get(&position, &scratch, repo_kv(repo), KV_COMMITS, slice_of(&commit->id, OID_SIZE),
               err));
    if (time_us == 0 && position.data)
        return OK;
    error_set(err, ERR_EXPIRED, "commit %s has expired: clean-up let its files go on %.10s",
              oid_short(&commit->id).text, clock_format(time_us ? time_us : clock_now()).text);
    return error_set_hint(err, "its log entry and receipt remain; a tag, or a longer `retain` in "
                               "the policy, keeps a commit readable");
}
