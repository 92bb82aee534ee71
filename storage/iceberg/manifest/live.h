/* The live files of a snapshot, and how two snapshots differ.
 *
 * Manifests never change, so they are read once, in parallel, and shared through a bounded cache.
 * The files that a call returns stay valid until its arena is freed. Any thread may call. */
#pragma once

#include "base/json.h"
#include "storage/blob/blob.h"
#include "storage/iceberg/manifest/file.h"

struct manifests;

/* Borrows `blobs`. */
enum err manifests_open(struct manifests **manifests, struct blobs *blobs, size_t cache_bytes, struct error *err) MUST_CHECK;
void manifests_close(struct manifests *manifests);

/* Where a snapshot's manifests are listed. Zero is a table with no snapshot. */
struct snapshot_files {
    const char *manifest_list;
    const json_t *manifests; /* the array of locations that format version 1 may have instead */
};

/* From an element of a metadata file's `snapshots`, which it borrows and which may be NULL. */
struct snapshot_files snapshot_files_of(const json_t *snapshot);

struct live_files {
    file_list data, deletes;
};

/* In the order of the manifests. A file that is listed twice is here twice, as readers see it. */
enum err live_files_read(struct live_files *files, struct arena *arena, struct manifests *manifests, struct snapshot_files snapshot, struct error *err) MUST_CHECK;

/* Each list is sorted (file_list_find). Files are matched by identity and by the rows that they
 * hold, not by sequence number: to learn that the deletes on a file changed, ask deletes.h. */
struct live_diff {
    struct live_files added;   /* as `to` lists them */
    struct live_files removed; /* as `from` lists them */
};

/* Reads only the manifests that the snapshots do not share. */
enum err live_files_diff(struct live_diff *diff, struct arena *arena, struct manifests *manifests, struct snapshot_files from, struct snapshot_files to, struct error *err) MUST_CHECK;
