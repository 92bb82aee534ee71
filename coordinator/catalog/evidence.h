/* Metadata files as evidence: read from the warehouse itself, never from a cache. */
#pragma once

#include "base/arena.h"

/* A bundle_read_fn (vcs/proof/bundle.h) whose context is the `struct blobs`. */
enum err evidence_read(struct slice *bytes, struct arena *arena, const char *location, void *blobs,
                       struct error *err) MUST_CHECK;
