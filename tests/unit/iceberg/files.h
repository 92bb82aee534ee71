/* Manifest entries for files that do not exist, in a table with one partition field of integers. */
#pragma once

#include "storage/iceberg/manifest/manifest.h"
#include "tests/unit/support.h"

/* An added file of ten rows that inherits all its numbers. */
struct table_file *files_make(struct arena *arena, enum file_content content, const char *path,
                              int partition);
/* Position deletes for one data file, as a deletion vector if `path` ends in ".puffin". */
struct table_file *files_make_deletes_on(struct arena *arena, const char *path,
                                         const char *data_path, int partition);
/* The paths, each followed by a space. */
const char *files_paths(struct arena *arena, const file_list *files);
