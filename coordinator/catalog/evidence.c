#include "coordinator/catalog/evidence.h"

#include "storage/blob/blob.h"
#include "storage/iceberg/metadata.h"

enum err evidence_read(struct slice *bytes, struct arena *arena, const char *location, void *blobs,
                       struct error *err)
{
    return blob_read(bytes, arena, blobs, location, METADATA_MAX_BYTES, err);
}
