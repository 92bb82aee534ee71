#include "coordinator/gc/run.h"

#include "base/lock.h"

void tally_step(struct tally *tally, const char *doing)
{
    LOCKED(tally->mutex);

    tally->doing = doing;
}

void tally_count(struct tally *tally, int64_t *counter, int64_t amount)
{
    LOCKED(tally->mutex);

    *counter += amount;
}

void tally_branch(struct tally *tally, const char *branch)
{
    LOCKED(tally->mutex);

    json_array_append_new(tally->branches, json_text(branch));
}

void tally_skip(struct tally *tally, const char *table, const char *reason, bool outranks)
{
    LOCKED(tally->mutex);

    if (outranks || !json_object_get(tally->skipped, table))
        json_object_set_new(tally->skipped, table, json_text(reason));
}
