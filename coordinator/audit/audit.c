#include "coordinator/audit/audit.h"

#include "base/cache.h"
#include "base/clock.h"
#include "base/mem.h"
#include "base/name.h"
#include "coordinator/audit/contract/index.h"
#include "coordinator/audit/plan/store.h"
#include "coordinator/audit/plan/survey.h"

enum { REHEARSED_BYTES = 32 << 20 };

enum err auditor_open(struct auditor **auditor, struct catalog *catalog, struct engines *engines,
                      struct error *err)
{
    struct cache *rehearsed;

    TRY(cache_open(&rehearsed, REHEARSED_BYTES, err));
    *auditor = mem_alloc(sizeof **auditor);
    if (!*auditor) {
        cache_close(rehearsed);
        return error_memory(err);
    }
    **auditor = (struct auditor){catalog, engines, rehearsed};
    return OK;
}

void auditor_close(struct auditor *auditor)
{
    if (auditor)
        cache_close(auditor->rehearsed);
    mem_free(auditor);
}

enum err audit_validate_window(const char *window, struct error *err)
{
    struct calendar calendar = {.instants = true};
    struct span span;
    ARENA(scratch);

    TRY(zone_load(&calendar.zone, &scratch, "UTC", err));
    return calendar_window(&span, &calendar, window, err);
}

/* Even a table without checks must be one that readers can open. */
static enum err report_unreadable(struct audit_report *report, struct arena *arena,
                                  const struct subject *subject, const char *why, struct error *err)
{
    struct check_result result = {
        .id = phrase(arena, "%s:readable", name_written(arena, subject->name)),
        .table = subject->name,
        .name = "readable",
        .kind = "readable",
        .digest = oid_of(slice_text(phrase(arena, "readable %s", subject->name))),
        .inputs = subject->states[SIDE_CANDIDATE],
        .outcome = OUTCOME_ERROR,
        .blocks = true,
        .message = why,
    };

    TRY_ALLOC(VEC_PUSH(arena, &report->checks, result));
    return OK;
}

/* Lists the tables whose value changes, and in `changed` those whose state does. */
static enum err report_tables(struct audit_report *report, text_list *changed, struct audit *audit,
                              struct error *err)
{
    text_list edited = {0};

    TRY(index_edited(&edited, audit->request->candidate, err));
    VEC_EACH(name, &edited) {
        const struct subject *subject;

        TRY(audit_subject(&subject, audit, *name, err));

        bool is_table = subject->contents[SIDE_CANDIDATE].type == CONTENT_TABLE;
        struct table_result table = {subject->name, subject->states[SIDE_PUBLISHED],
                                     subject->states[SIDE_CANDIDATE], subject->changed && is_table,
                                     subject->compacted};
        if (is_table || subject->contents[SIDE_PUBLISHED].type == CONTENT_TABLE)
            TRY_ALLOC(VEC_PUSH(audit->arena, &report->tables, table));
        if (subject->changed)
            TRY_ALLOC(VEC_PUSH(audit->arena, changed, subject->name));
        if (subject->unreadable)
            TRY(report_unreadable(report, audit->arena, subject, subject->unreadable, err));
    }
    return OK;
}

static enum err choose_trials(trial_list *trials, struct audit *audit, const text_list *changed,
                              struct error *err)
{
    declared_list contracts = {0};

    TRY(index_affected(&contracts, audit->request->candidate, changed, err));
    VEC_EACH(contract, &contracts) {
        VEC_EACH(check, &contract->checks) {
            bool is_new = !checks_have_digest(&contract->before, &check->digest);

            if ((is_new || check_reads_any(check, changed)) &&
                (!audit->request->rehearsal || check_holds_for_subsets(check)))
                TRY(trial_add(trials, audit, check, is_new, err));
        }
    }
    return OK;
}

static enum err report_checks(struct audit_report *report, struct arena *arena,
                              const trial_list *trials, struct error *err)
{
    VEC_EACH(trial, trials) {
        TRY_ALLOC(VEC_PUSH(arena, &report->checks, (*trial)->result));
        VEC_EACH(table, &report->tables)
            if (table->unchecked && text_list_has(&(*trial)->check->reads, table->name))
                table->unchecked = false;
    }
    return OK;
}

/* A table may have no check, or only checks that open no file. */
static enum err report_missing_files(struct audit_report *report, struct audit *audit,
                                     struct error *err)
{
    VEC_EACH(known, &audit->subjects) {
        const struct subject *subject = *known;
        ERROR(missing);

        if (!subject->changed || subject->unreadable ||
            audit_require_added_files(audit, subject, &missing) == OK)
            continue;
        if (audit_must_stop(audit, &missing))
            return error_move(err, &missing);
        TRY(report_unreadable(report, audit->arena, subject,
                              phrase(audit->arena, "%s", error_message(&missing)), err));
    }
    return OK;
}

static enum err judge(struct audit_report *report, struct audit *audit, struct error *err)
{
    trial_list trials = {0};
    text_list changed = {0};

    TRY(report_tables(report, &changed, audit, err));
    TRY(choose_trials(&trials, audit, &changed, err));
    TRY(trials_run(&trials, audit, err));
    TRY(report_checks(report, audit->arena, &trials, err));
    if (!audit->request->rehearsal)
        TRY(report_missing_files(report, audit, err));
    return store_commit(audit, err);
}

enum err audit_run(struct audit_report *report, struct arena *arena, struct auditor *auditor,
                   const struct audit_request *request, struct error *err)
{
    struct audit *audit = arena_new(arena, struct audit);
    int64_t started = clock_monotonic();
    CANCEL_SCOPE(request->cancel);

    TRY_ALLOC(audit);
    *audit = (struct audit){
        .arena = arena, .auditor = auditor, .request = request, .now_us = clock_now()};
    *report = (struct audit_report){.time_us = audit->now_us};
    TRY(phrase_verdict(judge(report, audit, err), err));
    report->duration_us = clock_monotonic() - started;
    return OK;
}
