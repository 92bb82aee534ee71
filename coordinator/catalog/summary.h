/* What changed between two versions of a table, from metadata alone: no data file is read. */
#pragma once

#include "coordinator/catalog/catalog.h"
#include "storage/iceberg/manifest/tally.h"

enum { SUMMARY_MAX_PARTITIONS = 20 };

struct table_summary {
    /* Of whole files: the rows of a rewritten file count as removed and as added. */
    struct tally added, removed;
    text_list schema;   /* sentences, such as "added note: string" */
    text_list settings; /* the same for partitioning, sort order, format version and properties */
    size_t partition_count;
    text_list partitions; /* the first SUMMARY_MAX_PARTITIONS, such as "day=2026-03-01" */
};

/* Either may be absent, or anything else that is no table. Reads only manifests that differ. */
enum err summary_of_change(struct table_summary *summary, struct arena *arena,
                           struct catalog *catalog, const struct content *before,
                           const struct content *after, struct error *err) MUST_CHECK;

/* A new reference: {rows: {added, removed}, files, bytes, delete_files, position_deletes and
 * equality_deletes likewise, schema, settings, partitions: {count, names}}. */
json_t *summary_json(const struct table_summary *summary);
/* One line, such as "3 rows added in 1 file; added note: string". */
void summary_add_text(struct buf *out, const struct table_summary *summary);
