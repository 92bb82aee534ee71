#include "coordinator/catalog/evidence.h"

#include "base/text.h"

/* By TABLE/metadata/NAME, which does not depend on how the warehouse is spelled. The name alone
 * would not do: Hadoop's tables all have a v1.metadata.json. */
static struct oid key_of(const char *location)
{
    const char *start = location + strlen(location);

    for (int slashes = 0; start > location && slashes < 3; slashes += *start == '/')
        start--;
    return oid_of(slice_text(start));
}

bool evidence_is_metadata(const char *location)
{
    return text_ends_with(location, ".json") || text_ends_with(location, ".json.gz");
}

enum err evidence_note_expired(struct kv *txn, const char *location, struct error *err)
{
    struct oid key = key_of(location);

    if (!evidence_is_metadata(location))
        return OK;
    return kv_put(txn, KV_REMOVED, slice_of(&key, sizeof key), slice_text(""), err);
}

enum err evidence_explain_absence(struct kv *kv, const char *location, struct error *err)
{
    ARENA(scratch);
    ERROR(unknown);
    struct oid key = key_of(location);
    struct slice note;

    if (err->code != ERR_NO_FILE ||
        kv_get(&note, &scratch, kv, KV_REMOVED, slice_of(&key, sizeof key), &unknown) != OK ||
        !note.data)
        return error_failure(err);
    return error_set(err, ERR_EXPIRED, "%s has expired, and clean-up deleted it", location);
}

enum err evidence_read(struct slice *bytes, struct arena *arena, const char *location,
                       void *catalog, struct error *err)
{
    if (blob_read(bytes, arena, catalog_blobs(catalog), location, METADATA_MAX_BYTES, err) == OK)
        return OK;
    return evidence_explain_absence(repo_kv(catalog_repo(catalog)), location, err);
}
