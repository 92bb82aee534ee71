#include "coordinator/catalog/removal.h"

#include "base/text.h"

/* Holds the number of the last settled batch. A note holds the number of its own. */
#define SETTLED_KEY slice_text("settled")

/* By TABLE/metadata/NAME, which does not depend on how the warehouse is spelled. The name alone
 * would not do: Hadoop's tables all have a v1.metadata.json. */
static struct oid key_of(const char *location)
{
    const char *start = location + strlen(location);

    for (int slashes = 0; start > location && slashes < 3; slashes += *start == '/')
        start--;
    return oid_of(slice_text(start));
}

/* 0 if there is none. */
static enum err read_batch(uint64_t *batch, struct kv *kv, struct slice key, struct error *err)
{
    ARENA(scratch);
    struct slice value;

    TRY(kv_get(&value, &scratch, kv, KV_REMOVED, key, err));
    *batch = kv_number_at_end(value);
    return OK;
}

static enum err read_note(uint64_t *batch, struct kv *kv, const char *location, struct error *err)
{
    struct oid key = key_of(location);

    return read_batch(batch, kv, slice_of(&key, sizeof key), err);
}

static enum err put_open_batch(struct kv *txn, struct slice key, struct error *err)
{
    uint64_t settled;

    TRY(read_batch(&settled, txn, SETTLED_KEY, err));
    struct kv_number open = kv_number(settled + 1);
    return kv_put(txn, KV_REMOVED, key, slice_of(&open, sizeof open), err);
}

bool removal_is_noted_kind(const char *location)
{
    const char *slash = strrchr(location, '/');

    return text_ends_with(location, ".json") || text_ends_with(location, ".json.gz") ||
           (slash && text_starts_with(slash, "/snap-") && text_ends_with(slash, ".avro"));
}

enum err removal_note(struct kv *txn, const char *location, struct error *err)
{
    struct oid key = key_of(location);

    return put_open_batch(txn, slice_of(&key, sizeof key), err);
}

enum err removal_withdraw(struct kv *txn, const char *location, struct error *err)
{
    struct oid key = key_of(location);

    return kv_delete(txn, KV_REMOVED, slice_of(&key, sizeof key), err);
}

enum err removal_settle(struct kv *txn, struct error *err)
{
    return put_open_batch(txn, SETTLED_KEY, err);
}

enum err removal_is_noted(bool *noted, struct kv *kv, const char *location, struct error *err)
{
    uint64_t batch;

    TRY(read_note(&batch, kv, location, err));
    *noted = batch != 0;
    return OK;
}

static enum err refuse_expired(const char *location, struct error *err)
{
    return error_set(err, ERR_EXPIRED, "%s has expired, and clean-up deleted it", location);
}

enum err removal_explain_absence(struct kv *kv, const char *location, struct error *err)
{
    ERROR(unknown);
    bool noted;

    if (err->code != ERR_NO_FILE || removal_is_noted(&noted, kv, location, &unknown) != OK ||
        !noted)
        return error_failure(err);
    return refuse_expired(location, err);
}

static enum err require_put_back(const struct claim *claim, struct catalog *catalog,
                                 struct error *err)
{
    ARENA(scratch);
    struct blob_info info;
    uint64_t settled;

    TRY(read_batch(&settled, repo_kv(catalog_repo(catalog)), SETTLED_KEY, err));
    enum err found = claim->batch > settled
                         ? ERR_NO_FILE
                         : blob_stat(&info, &scratch, catalog_blobs(catalog), claim->location, err);
    return found == ERR_NO_FILE ? refuse_expired(claim->location, err) : found;
}

enum err removal_claim(claim_list *claims, struct arena *arena, struct catalog *catalog,
                       const char *location, struct error *err)
{
    struct claim claim = {.location = arena_strdup(arena, location)};

    TRY_ALLOC(claim.location);
    TRY(read_note(&claim.batch, repo_kv(catalog_repo(catalog)), location, err));
    if (claim.batch != 0)
        TRY(require_put_back(&claim, catalog, err));
    TRY_ALLOC(VEC_PUSH(arena, claims, claim));
    return OK;
}

enum err removal_check_claims(struct kv *txn, const claim_list *claims, struct error *err)
{
    VEC_EACH(claim, claims) {
        uint64_t batch;
        TRY(read_note(&batch, txn, claim->location, err));
        if (batch > claim->batch)
            return refuse_expired(claim->location, err);
    }
    return OK;
}
