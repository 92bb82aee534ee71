/* Writes down how a change passed, in the form of vcs/proof/receipt.h. */
#include "coordinator/gate/passage.h"

#include "base/name.h"
#include "base/text.h"
#include "vcs/proof/receipt.h"

static json_t *source_json(const struct resolved *source)
{
    if (!source)
        return json_null();
    return json_pack("{so so}", "ref", json_text(source->ref.name), "commit",
                     json_oid(&source->commit.link.id));
}

static json_t *kept_history_json(const struct passage *passage)
{
    json_t *tables = json_array();

    VEC_EACH(name, &passage->verdict->notes.kept_history)
        json_array_append_new(tables, json_text(name_written(passage->arena, *name)));
    return tables;
}

static bool has_waiver(const struct passage *passage, const struct check_result *check)
{
    for (size_t i = 0; i < json_array_size(passage->waivers); i++)
        if (text_equal(json_text_at(json_array_get(passage->waivers, i), "check"), check->id))
            return true;
    return false;
}

/* In a receipt `waived` means that an owner signed. The external checks that a maintainer's
 * compaction skips are left out: `maintenance` accounts for them. */
static enum err report_for_receipt(struct audit_report *report, const struct passage *passage,
                                   struct error *err)
{
    *report = passage->verdict->report;
    memset(&report->checks, 0, sizeof report->checks);
    VEC_EACH(check, &passage->verdict->report.checks)
        if (check->outcome != OUTCOME_WAIVED || has_waiver(passage, check))
            TRY_ALLOC(VEC_PUSH(passage->arena, &report->checks, *check));
    return OK;
}

enum err receipt_build(struct passage *passage, struct error *err)
{
    const struct proposal *proposal = passage->proposal;
    json_t *policy = json_null();
    bool reviewed = passage->review.state == REVIEW_OPEN;
    struct audit_report report;

    TRY(report_for_receipt(&report, passage, err));
    if (passage->rules.value.data)
        TRY(json_read(&policy, passage->arena, passage->rules.value, err));
    /* clang-format off */
    json_auto_t *receipt = json_pack("{si ss ss so so so sO so sO so so so so so sO? sO sO}",
        "version", RECEIPT_VERSION,
        "action", proposal->action,
        "target", proposal->branch,
        "source", source_json(proposal->source),
        "window", json_text(passage->source_note.window),
        "rules", json_oid(&draft_base(passage->rules.view)->link.id),
        "policy", policy,
        "authors", json_text_array(&passage->authors),
        "writers", passage->writers,
        "maintenance", json_text_array(&passage->maintenance),
        "needs_owner", json_text_array(&passage->verdict->needs_owner),
        "unaudited_history", kept_history_json(passage),
        "audit", report_json(&report, REPORT_RECEIPT),
        "review", json_text(passage->review.id),
        "change", reviewed ? passage->change : NULL,
        "approvals", passage->approvals,
        "waivers", passage->waivers);
    /* clang-format on */
    return json_canonical(&passage->receipt, passage->arena, receipt, err);
}
