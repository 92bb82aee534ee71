#include "vcs/proof/notice.h"

#include "vcs/key.h"
#include "vcs/proof/receipt.h"
#include "vcs/ref.h"
#include "vcs/tree.h"

enum err notice_write(struct repo *txn, const char *action, const char *message, struct error *err)
{
    ARENA(arena);
    json_auto_t *fields = json_pack("{si ss ss}", "version", RECEIPT_VERSION, "action", action,
                                    "target", REF_DEFAULT);
    struct slice receipt = {0};
    struct ref ref;
    struct commit head;
    bool is_protected = false;

    TRY(ref_read(&ref, &arena, txn, REF_DEFAULT, err));
    TRY(commit_read(&head, &arena, txn, &ref.head, err));
    /* Every policy protects the default branch. */
    TRY(tree_has(&is_protected, txn, &head.tree, (const char[]){KEY_POLICY, '\0'}, err));
    if (is_protected)
        TRY(json_canonical(&receipt, &arena, fields, err));

    struct commit notice = {.tree = head.tree,
                            .parents = {head.link},
                            .parent_count = 1,
                            .author = NOTICE_AUTHOR,
                            .message = message};
    TRY(commit_write(&notice, &arena, txn, receipt, err));
    TRY(ref_swap(txn, REF_DEFAULT, &head.link.id, &notice.link, err));
    return is_protected ? ref_record_move(txn, REF_DEFAULT, &head.link.id, &notice.link.id, err)
                        : OK;
}
