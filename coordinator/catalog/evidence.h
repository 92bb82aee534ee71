/* Metadata files as evidence: read from the warehouse itself, never from a cache. Clean-up notes
 * each one that it deletes, so that a file which is merely gone still fails verification. */
#pragma once

#include "coordinator/catalog/catalog.h"

/* A bundle_read_fn (vcs/proof/bundle.h) whose context is the `struct catalog`. */
enum err evidence_read(struct slice *bytes, struct arena *arena, const char *location,
                       void *catalog, struct error *err) MUST_CHECK;
bool evidence_is_metadata(const char *location);
/* Call before deleting a file. */
enum err evidence_note_expired(struct kv *txn, const char *location, struct error *err) MUST_CHECK;
/* Turns the ERR_NO_FILE of a noted file into ERR_EXPIRED. Returns the code that `err` then holds.
 */
enum err evidence_explain_absence(struct kv *kv, const char *location, struct error *err);
