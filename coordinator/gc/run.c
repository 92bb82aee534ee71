#include "coordinator/gc/run.h"

#include "base/clock.h"
#include "coordinator/gate/flight.h"
#include "coordinator/gate/rules.h"

#define HISTORY_KEY slice_text("history-from")

static enum err read_settings(struct run *run, struct error *err)
{
    struct rules rules;
    struct slice earlier;

    TRY(rules_load(&rules, run->arena, run->repo, err));
    TRY(rules_require_owner(&rules, &run->caller, "clean up", err));
    run->policy = rules.policy;
    run->now_us = clock_now();
    run->grace_from_us = run->now_us - run->policy.grace_us;
    run->history_from_us = run->now_us - run->policy.retain_history_us;
    if (run->history_from_us > run->grace_from_us)
        run->history_from_us = run->grace_from_us;
    TRY(kv_get(&earlier, run->arena, repo_kv(run->repo), KV_CLEANUP, HISTORY_KEY, err));
    run->earlier_history_from_us = (int64_t)kv_number_at_end(earlier);
    return folders_load_adopted(run, err);
}

/* The gate itself writes files for a candidate, which no commit names until its audit ends. */
static enum err set_file_horizon(struct run *run, struct error *err)
{
    struct in_flight flights;

    TRY(flights_survey(&flights, run->arena, run->gate, err));
    run->files_before_us =
        flights.earliest_us < run->grace_from_us ? flights.earliest_us : run->grace_from_us;
    /* S3 rounds a file's time down to the second. */
    run->files_before_us -= SECOND_US;
    return OK;
}

static enum err note_history_cut(const struct run *run, struct error *err)
{
    struct kv_number from = kv_number((uint64_t)run->history_from_us);

    if (!run->apply || run->history_from_us <= run->earlier_history_from_us)
        return OK;
    return kv_put(repo_kv(run->repo), KV_CLEANUP, HISTORY_KEY, slice_of(&from, sizeof from), err);
}

static enum err forget_results(struct run *run, struct error *err)
{
    int64_t dropped = 0;

    if (run->apply)
        TRY(audit_forget(&dropped, run->auditor, run->history_from_us, err));
    tally_count(run->tally, &run->tally->results, dropped);
    return OK;
}

enum err run_all(struct run *run, struct error *err)
{
    struct census census;

    TRY(read_settings(run, err));
    TRY(set_file_horizon(run, err));
    tally_step(run->tally, "finding idle branches");
    TRY(branches_retire(run, err));
    tally_step(run->tally, "expiring snapshots");
    TRY(snapshots_expire(run, err));

    tally_step(run->tally, "expiring commits");
    TRY(reach_census(&census, run->arena, run->repo, err));
    TRY(commits_expire(run, &census, err));
    TRY(note_history_cut(run, err));

    tally_step(run->tally, "reading the manifests of retained commits");
    TRY(needed_update(run, err));
    tally_step(run->tally, "going through the warehouses");
    TRY(files_sweep(run, err));
    tally_step(run->tally, "going through the store");
    TRY(commits_sweep(run, &census, err));
    return forget_results(run, err);
}
