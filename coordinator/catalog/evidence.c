#include "coordinator/catalog/evidence.h"

#include "coordinator/catalog/removal.h"

enum err evidence_read(struct slice *bytes, struct arena *arena, const char *location,
                       void *catalog, struct error *err)
{
    if (blob_read(bytes, arena, catalog_blobs(catalog), location, METADATA_MAX_BYTES, err) == OK)
        return OK;
    return removal_explain_absence(repo_kv(catalog_repo(catalog)), location, err);
}
