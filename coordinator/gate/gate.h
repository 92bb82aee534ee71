/* The only code that moves a ref.
 *
 * Every change to a branch's contents is a proposal, and gate_submit() is the one way in. On a work
 * branch the proposal is simply committed. On a protected branch it becomes a candidate, which the
 * policy and the audit judge, and which lands with a receipt only if all that they read still
 * stands. Any thread may call. */
#pragma once

#include "coordinator/audit/audit.h"
#include "coordinator/auth/caller.h"
#include "coordinator/catalog/merge.h"
#include "vcs/rev.h"

struct auth;
struct events;
struct gate;
struct job;

/* Borrows them all; `events` may be NULL. */
enum err gate_open(struct gate **gate, struct catalog *catalog, struct auditor *auditor,
                   struct auth *auth, struct events *events, struct error *err) MUST_CHECK;
/* Cancels the running jobs and refuses new ones, so that waiting requests end. */
void gate_stop(struct gate *gate);
void gate_close(struct gate *gate);

/* Commits the first policy to a new repository's default branch. */
enum err gate_bootstrap(struct repo *repo, const char *owner, struct error *err) MUST_CHECK;

/* What a proposal is told about each attempt. */
struct attempt {
    struct draft *draft; /* on the branch's head; its arena outlives the call to gate_submit() */
    /* For proposals that merge. */
    struct merge_options options;
    struct merge_notes *notes;
    json_t *planned; /* the gate's note of each plan entry, which is what reviewers sign */
    bool takes_keys; /* only a work branch takes users' keys from elsewhere */
};

/* Edits the draft. It runs again, on a new draft, whenever the branch has moved under it. */
typedef enum err (*propose_fn)(const struct attempt *attempt, void *context, struct error *err);

struct proposal {
    const struct caller *caller;
    const char *branch;
    const char *action; /* one word for the receipt: commit, publish, revert... */
    const char *message;
    property_list properties;
    propose_fn propose;
    void *context;

    bool merges;                   /* it calls gate_apply_plan(), so it is no direct write */
    const struct resolved *source; /* what it merges, if that is a ref or a commit */
    bool source_is_parent;
    link_list draws_on; /* the commits whose files it may bring in, which must not have expired */
    link_list copies;   /* the commits whose work it repeats, so that their authors stay authors */
    merge_choice_list choices;
    bool keep_history;
    const char *waive; /* an owner's reason to waive whatever blocks */

    const char *enrols; /* the user whose key it sets */
    bool unattended;    /* the caller is not there, so it does not act as an owner */
    bool audits;        /* judge it even on a work branch */
    bool quiet;         /* a failed audit raises no alert and quarantines nothing */
    bool commit_if_empty;
    bool dry_run; /* judge it and move nothing */
    bool scan;
    struct cancel *cancel; /* once it fires, the proposal never commits */
    struct job *job;       /* optional: told of progress */

    /* Optional: more writes for the transaction that commits. If it fails, nothing is committed. */
    enum err (*also_write)(struct kv *txn, const struct commit *commit, void *context,
                           struct error *err);
};

/* Filled as far as the proposal got, so it also explains a refusal. */
struct verdict {
    bool committed;
    bool repeated;         /* this source was published before, as `commit` */
    struct link target;    /* the head that it was built on */
    struct link base;      /* the merge base; zero if it is no merge */
    struct link candidate; /* zero unless one was stored */
    struct commit commit;  /* the new commit, or the head if nothing was committed */
    struct draft *draft;   /* the last attempt, as the gate left it */
    change_list changes;
    struct merge_notes notes;
    bool audited;
    struct audit_report report;
    text_list needs_owner; /* sentences: what in the change only an owner may do */
    json_t *approvals;     /* who has approved and who must still; NULL if none are needed */
};

/* ERR_CONFLICT, ERR_AUDIT, ERR_APPROVAL or ERR_FORBIDDEN refuse it, with a message that is whole
 * without the verdict. */
enum err gate_submit(struct verdict *verdict, struct arena *arena, struct gate *gate,
                     const struct proposal *proposal, struct error *err) MUST_CHECK;

/* What users call the policy where a table's name could stand. No name is written so. A choice
 * about it has the name of its key, which is empty. */
#define POLICY_WRITTEN ".policy"

/* Merges every kind of key in the plan into the attempt's draft. */
enum err gate_apply_plan(struct gate *gate, const struct attempt *attempt,
                         const struct merge_plan *plan, struct error *err) MUST_CHECK;

/* A new reference: {committed, repeated, target, base, candidate, commit, changes: [{kind, name,
 * change}], conflicts: [{kind, name, cause, way_out}], discarded, needs_owner, approvals, audit}.
 */
json_t *verdict_json(const struct verdict *verdict);
/* A new reference: {kind: table|view|namespace|other|contract|policy|key, name, change: added|
 * changed|removed}; null for a derived key, which users never see. */
json_t *change_json(const struct change *change);
/* An array of those that users see. */
json_t *changes_json(const change_list *changes);
