/* Words a refusal, and leaves behind what helps to mend it: the candidate, a mark on the branch, an
 * open review and an alert. */
#include "coordinator/gate/passage.h"

#include "base/name.h"
#include "base/text.h"
#include "coordinator/events/events.h"

/* An engine shows only the message, so it holds the reasons, up to a readable number. */
static void add_reasons(struct buf *out, const text_list *reasons)
{
    enum { MOST = 8 };
    text_list first = *reasons;

    first.count = first.count < MOST ? first.count : MOST;
    text_add_joined(out, &first, "; ");
    if (reasons->count > MOST)
        buf_printf(out, "; and %zu more", reasons->count - MOST);
}

enum err refuse_conflicts(const struct passage *passage, struct error *err)
{
    const conflict_list *conflicts = &passage->verdict->notes.conflicts;
    text_list reasons = {0};
    BUF(text);

    VEC_EACH(conflict, conflicts) {
        enum key_kind kind = key_kind(conflict->key);
        const char *name = kind == KEY_POLICY
                               ? "the policy"
                               : name_written(passage->arena, key_name(conflict->key));
        const char *reason =
            arena_printf(passage->arena, "%s%s: %s", kind == KEY_CONTRACT ? "the contract of " : "",
                         name, conflict->cause);
        TRY_ALLOC(reason && VEC_PUSH(passage->arena, &reasons, reason));
    }
    add_reasons(&text, &reasons);
    error_set(err, ERR_CONFLICT, "the change conflicts with '%s', which is unchanged: %s",
              passage->proposal->branch, buf_text(&text));
    return conflicts->items[0].way_out ? error_set_hint(err, "%s", conflicts->items[0].way_out)
                                       : ERR_CONFLICT;
}

struct keeping {
    struct passage *passage;
    const text_list *reasons;
    const char *quarantine;
};

static enum err keep_job(struct repo *txn, void *context, struct error *err)
{
    const struct keeping *keeping = context;
    struct passage *passage = keeping->passage;
    const struct proposal *proposal = passage->proposal;
    struct event event = {.kind = EVENT_AUDIT_FAILED,
                          .user = proposal->caller->user,
                          .source = passage->source_branch,
                          .target = proposal->branch,
                          .message = proposal->message,
                          .reasons = *keeping->reasons};
    struct commit candidate;

    TRY(swap_write_commit(&candidate, txn, passage, draft_base(passage->attempt.draft),
                          (struct slice){0}, err));
    passage->verdict->candidate = candidate.link;
    if (passage->source_branch && !proposal->quiet)
        TRY(branch_note_quarantine(txn, passage->source_branch, &proposal->source->commit.link.id,
                                   keeping->quarantine, err));
    if (!keeping->quarantine || proposal->quiet)
        return OK;
    event.commit = candidate.link.id;
    TRY(passage_changed_names(&event.tables, passage, err));
    return events_add(passage->gate->events, repo_kv(txn), &event, err);
}

enum err keep_candidate(struct passage *passage, const text_list *reasons, struct error *err)
{
    struct keeping keeping = {passage, reasons, NULL};
    BUF(text);

    add_reasons(&text, reasons);
    TRY(buf_check(&text, err));
    keeping.quarantine = reasons->count > 0 ? buf_text(&text) : NULL;
    enum err result = repo_write(passage->gate->repo, keep_job, &keeping, err);
    if (result != OK)
        passage->verdict->candidate = (struct link){0};
    return result;
}

enum err refuse_audit(struct passage *passage, struct error *err)
{
    text_list reasons = {0};
    BUF(text);

    VEC_EACH(check, &passage->verdict->report.checks) {
        if (!check->blocks)
            continue;
        const char *reason =
            arena_printf(passage->arena, "%s (%s%s%s)", check->id, outcome_name(check->outcome),
                         check->message ? ": " : "", check->message ? check->message : "");
        TRY_ALLOC(reason && VEC_PUSH(passage->arena, &reasons, reason));
    }
    TRY(keep_candidate(passage, &reasons, err));
    add_reasons(&text, &reasons);
    return error_set(err, ERR_AUDIT, "the audit failed, so '%s' is unchanged: %s",
                     passage->proposal->branch, buf_text(&text));
}

static enum err open_review_job(struct kv *txn, void *context, struct error *err)
{
    const struct passage *passage = context;
    const struct proposal *proposal = passage->proposal;
    struct review wanted = {.branch = passage->source_branch,
                            .target = proposal->branch,
                            .opened_by = proposal->caller->user,
                            .message = proposal->message};
    text_list tables;

    TRY(passage_changed_names(&tables, passage, err));
    return review_ensure_open(passage->gate, txn, &wanted, false, &tables, &passage->unmet, err);
}

/* A branch has one review at a time, and approvals of it count for its own target alone. */
static enum err hint_at_review(const struct passage *passage, const struct review *review,
                               struct error *err)
{
    const char *source = passage->source_branch, *target = passage->proposal->branch;

    if (review->state == REVIEW_OPEN && !text_equal(review->target, target))
        return error_set_hint(err,
                              "the review of '%s' is for '%s'; replace it with `weir review open "
                              "%s --into %s`",
                              source, review->target, source, target);
    return error_set_hint(err,
                          "reviewers can read it with `weir review show %s` and approve it with "
                          "`weir review approve %s`",
                          source, source);
}

enum err refuse_unapproved(struct passage *passage, struct error *err)
{
    const char *target = passage->proposal->branch;
    struct kv *kv = repo_kv(passage->gate->repo);
    struct review review;
    BUF(text);

    add_reasons(&text, &passage->unmet);
    if (!passage->source_branch || !passage->rules.policy.exists) {
        error_set(err, passage->lacks_owner ? ERR_FORBIDDEN : ERR_APPROVAL,
                  "'%s' is unchanged, as the change lacks consent: %s", target, buf_text(&text));
        return error_set_hint(err, "make the change on a branch and publish that branch by name, "
                                   "so that it can be reviewed");
    }
    TRY(keep_candidate(passage, &(text_list){0}, err));
    TRY(kv_write(kv, open_review_job, passage, err));
    TRY(review_read(&review, passage->arena, kv, passage->source_branch, err));
    error_set(err, ERR_APPROVAL, "'%s' is unchanged, as the release lacks consent: %s", target,
              buf_text(&text));
    return hint_at_review(passage, &review, err);
}
