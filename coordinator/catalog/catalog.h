/* What the catalog's operations share: the graph, the warehouses and a cache of metadata files.
 *
 * Operations edit a draft and write new files; none moves a ref. Any thread may call. */
#pragma once

#include "coordinator/catalog/content.h"
#include "storage/blob/blob.h"

struct catalog;
struct table_metadata;

enum err catalog_open(struct catalog **catalog, struct repo *repo, struct blobs *blobs, size_t cache_bytes, struct error *err) MUST_CHECK;
void catalog_close(struct catalog *catalog);
struct repo *catalog_repo(const struct catalog *catalog);
struct blobs *catalog_blobs(const struct catalog *catalog);

/* A table's metadata, shared and unchanging, held until `arena` is freed. ERR_CORRUPT if the file
 * does not have the content's hash. */
enum err catalog_read_table(const struct table_metadata **metadata, struct arena *arena, struct catalog *catalog, const struct content *table, struct error *err) MUST_CHECK;
/* Writes `metadata` to a new file that follows `previous` (NULL for a new table), and points `table`
 * at it, keeping its id or giving it one. */
enum err catalog_write_table(struct content *table, struct arena *arena, struct catalog *catalog, const struct table_metadata *metadata, const struct content *previous, struct error *err) MUST_CHECK;
