/* Checks a whole repository in place: all that a bundle's verifier would, for every ref and commit,
 * and that the store's indexes agree with the graph. It changes nothing. */
#pragma once

#include "vcs/proof/bundle.h"
#include "vcs/proof/verify.h"

/* Nothing else may be writing. A NULL `read_file` leaves the files out. ERR_VERIFY names the first
 * fault. Of `result`, the counts and the notes are set. */
enum err fsck_repo(struct verification *result, struct arena *arena, struct repo *repo,
                   bundle_read_fn read_file, void *context, struct error *err) MUST_CHECK;
