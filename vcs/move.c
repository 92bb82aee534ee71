#include "vcs/move.h"

#include "base/clock.h"
#include "vcs/commit.h"
#include "vcs/ref.h"

enum { FIELD_REF = 1, FIELD_COUNTER, FIELD_FROM, FIELD_TO, FIELD_TIME, FIELD_RULES };

enum err move_decode(struct move *move, struct arena *arena, struct slice bytes, struct error *err)
{
    struct record record = record_open(bytes);

    move->ref = record_get_text(&record, FIELD_REF, arena);
    move->counter = record_get_uint(&record, FIELD_COUNTER);
    move->from = record_get_oid(&record, FIELD_FROM);
    move->to = record_get_oid(&record, FIELD_TO);
    move->time_us = record_get_int(&record, FIELD_TIME);
    move->rules = record_get_oid(&record, FIELD_RULES);
    move->sealed = seal_get(&record, bytes);
    record_require(&record, move->ref != NULL);
    return record_finish(&record, "a signed move", err);
}

const struct oid *move_commit(const struct move *move)
{
    return oid_is_zero(&move->to) ? &move->from : &move->to;
}

/* The name with its NUL, which all of the ref's keys in KV_MOVES start with. */
static struct slice key_prefix(const char *ref)
{
    return slice_of(ref, strlen(ref) + 1);
}

static enum err make_key(struct buf *key, const char *ref, uint64_t counter, struct error *err)
{
    struct kv_number number = kv_number(counter);

    buf_add(key, ref, key_prefix(ref).size);
    buf_add(key, &number, sizeof number);
    return buf_check(key, err);
}

enum err move_list(kv_entry_list *moves, struct arena *arena, struct repo *repo, struct error *err)
{
    return kv_list(moves, arena, repo_kv(repo), KV_MOVES, NULL, err);
}

/* Orders another ref's move among the changes of the policy, which clocks cannot be trusted to do.
 */
static enum err add_rules(struct buf *out, struct repo *txn, const char *name, struct error *err)
{
    ARENA(arena);
    struct ref rules;

    if (strcmp(name, REF_DEFAULT) == 0)
        return OK;
    TRY(ref_read(&rules, &arena, txn, REF_DEFAULT, err));
    record_add_oid(out, FIELD_RULES, &rules.head.id);
    return OK;
}

static enum err next_counter(uint64_t *counter, struct repo *txn, const char *ref,
                             struct error *err)
{
    ARENA(arena);
    struct kv_range range = {.prefix = key_prefix(ref), .limit = 1, .backwards = true};
    kv_entry_list last;

    TRY(kv_list(&last, &arena, repo_kv(txn), KV_MOVES, &range, err));
    *counter = 1 + (last.count > 0 ? kv_number_at_end(last.items[0].key) : 0);
    return OK;
}

/* KV_PUBLISHED is keyed by position, which rises, so a publish dirties no random page of it. */
static enum err find_position(struct slice *position, struct arena *arena, struct repo *repo,
                              const struct oid *commit, struct error *err)
{
    return kv_get(position, arena, repo_kv(repo), KV_COMMITS, slice_of(commit, OID_SIZE), err);
}

static enum err mark_published(struct repo *txn, const struct oid *commit, struct error *err)
{
    ARENA(arena);
    struct slice position;

    if (oid_equal(commit, &commit_root()->id))
        return OK;
    TRY(find_position(&position, &arena, txn, commit, err));
    if (!position.data)
        return commit_missing(oid_hex(commit).text, err);
    return kv_put(repo_kv(txn), KV_PUBLISHED, position, slice_text(""), err);
}

enum err ref_record_move(struct repo *txn, const char *name, const struct oid *from,
                         const struct oid *to, struct error *err)
{
    BUF(key);
    BUF(bytes);
    uint64_t counter = 0;

    TRY(next_counter(&counter, txn, name, err));
    TRY(make_key(&key, name, counter, err));
    record_add_text(&bytes, FIELD_REF, name);
    record_add_uint(&bytes, FIELD_COUNTER, counter);
    if (from)
        record_add_oid(&bytes, FIELD_FROM, from);
    if (to)
        record_add_oid(&bytes, FIELD_TO, to);
    record_add_int(&bytes, FIELD_TIME, clock_now());
    TRY(add_rules(&bytes, txn, name, err));
    seal_add(&bytes, repo_signer(txn), SIGN_MOVE, repo_catalog_id(txn));
    TRY(buf_check(&bytes, err));
    TRY(kv_put(repo_kv(txn), KV_MOVES, buf_slice(&key), buf_slice(&bytes), err));
    return to ? mark_published(txn, to, err) : OK;
}

enum err ref_is_published(bool *published, struct repo *repo, const struct oid *commit,
                          struct error *err)
{
    ARENA(arena);
    struct slice position;
    struct slice mark;

    TRY(find_position(&position, &arena, repo, commit, err));
    TRY(kv_get(&mark, &arena, repo_kv(repo), KV_PUBLISHED, position, err));
    *published = mark.data != NULL || oid_equal(commit, &commit_root()->id);
    return OK;
}
