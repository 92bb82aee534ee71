#include "coordinator/gate/passage.h"

#include "base/name.h"
#include "coordinator/auth/auth.h"
#include "vcs/expiry.h"

bool passage_by_owner(const struct passage *passage)
{
    return !passage->proposal->unattended &&
           rules_is_owner(&passage->rules, passage->proposal->caller);
}

const struct change *passage_find_change(const struct passage *passage, const char *key)
{
    VEC_EACH(change, &passage->verdict->changes)
        if (strcmp(change->key, key) == 0)
            return change;
    return NULL;
}

enum err passage_changed_names(text_list *names, const struct passage *passage, struct error *err)
{
    *names = (text_list){0};
    VEC_EACH(change, &passage->verdict->changes) {
        BUF(written);
        if (key_kind(change->key) != KEY_CONTENT)
            continue;
        name_add_written(&written, key_name(change->key));
        const char *name = buf_finish(&written, passage->arena);
        TRY_ALLOC(name && VEC_PUSH(passage->arena, names, name));
    }
    return OK;
}

bool passage_is_rollback(const struct passage *passage)
{
    const char *action = passage->proposal->action;

    return strcmp(action, "revert") == 0 || strcmp(action, "restore") == 0;
}

bool passage_is_owners_upkeep(const struct passage *passage)
{
    return passage_by_owner(passage) &&
           (passage_is_rollback(passage) || strcmp(passage->proposal->action, "expire") == 0);
}

bool passage_by_maintainers(const struct passage *passage)
{
    VEC_EACH(author, &passage->authors)
        if (!text_list_has(&passage->rules.policy.maintainers, *author))
            return false;
    return passage->authors.count > 0;
}

enum err passage_require_rights(const struct passage *passage, struct repo *repo, struct error *err)
{
    const struct proposal *proposal = passage->proposal;

    TRY(auth_confirm(repo_kv(repo), proposal->caller, err));
    if (passage->is_protected || proposal->dry_run)
        return OK;
    return rules_require_access(&passage->rules, repo, proposal->caller, &passage->ref, err);
}

enum err passage_require_retained(const struct passage *passage, struct repo *repo,
                                  struct error *err)
{
    VEC_EACH(commit, &passage->proposal->draws_on)
        TRY(expiry_require_retained(repo, commit, err));
    return OK;
}
