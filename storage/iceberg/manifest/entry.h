/* Reads one entry of a manifest as it is written, before it inherits anything. */
#pragma once

#include "storage/iceberg/avro/value.h"
#include "storage/iceberg/manifest/file.h"

/* The most statistics, split offsets or equality ids of one file. */
enum { ENTRY_MAX_ITEMS = 1000000 };

/* One item of one of the maps that hold a file's statistics. */
struct column_fact {
    int32_t field_id, map_id;
    int64_t number;
    struct slice bound;
};

/* Zero but for the first four members. */
struct entry_reader {
    struct avro_cursor in;
    int32_t spec_id;
    struct arena *arena;   /* for the files */
    struct arena *scratch; /* for the reader */
    VEC(struct column_fact) facts;
};

/* Numbers that are null or missing are FILE_UNKNOWN. Nothing points into the cursor's bytes. */
enum err entry_read(struct table_file *file, struct entry_reader *reader,
                    const struct avro_type *record, struct error *err) MUST_CHECK;
