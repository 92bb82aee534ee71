/* A table's live files on one side of the change, each matched with itself on the other side.
 *
 * The match is by the files and the deletes that apply to them, never by what a snapshot says it
 * did. */
#pragma once

#include "coordinator/audit/plan/context.h"
#include "storage/iceberg/manifest/live.h"
#include "storage/iceberg/metadata.h"

/* From the published side to the candidate. */
enum file_change {
    CHANGE_NONE,
    CHANGE_ONLY_HERE, /* added, or on the published side removed */
    CHANGE_THINNED,   /* it has further deletes, and lost none */
    CHANGE_REVIVED,   /* it lost a delete, so any of its rows may be back */
};

struct view_file {
    const struct table_file *file;
    file_list deletes;
    enum file_change change;
    struct view_file *twin; /* on the other side, or NULL */
    /* It is not Parquet, or it or its deletes seem damaged: only the engine may judge it. */
    bool doubtful;

    json_t *partials; /* measure.c: its stored record, once read */
    bool unsaved;
};

typedef VEC(size_t) index_list;
typedef VEC(struct oid) digest_list;

struct view {
    struct survey *survey;
    const struct subject *subject;
    enum side side; /* an unchanged table has one view, the candidate's, for both sides */
    const struct table_metadata *metadata;
    struct live_files live;
    struct engine_table *table;
    struct view_file *files; /* in the order of live.data */
    size_t file_count;
    struct view *other; /* the other side's: itself if the table is unchanged, NULL if it is new */
    bool remapped;      /* its name mapping changed, so statistics may describe other columns */
    bool damaged;       /* a file that the change adds seems so */
    VEC(struct measure *) measures;
    digest_list digests; /* rehearsed.c: of its files, sorted */
};

/* ERR_NO_TABLE if that side has no such table. */
enum err view_open(struct view **view, struct survey *survey, const char *name, enum side side,
                   struct error *err) MUST_CHECK;

/* Of a candidate's view: whether any published row may be gone. */
bool view_lost_rows(const struct view *view);
/* Whether the file may hold rows that were not published. */
bool view_file_is_new(const struct view_file *file);
/* For view_open(): marks the candidate's files that are doubtful. */
enum err view_verify(struct view *view, struct error *err) MUST_CHECK;

/* `columns` is a list of top-level names in any letter case, or NULL for all. */
bool columns_include(const text_list *columns, const char *name);
/* Adds all that decides how those columns are read: ids, types, defaults and the name mapping. */
void view_add_signature(struct buf *out, const struct view *view, const text_list *columns);
/* The stored size of those columns in a file. */
int64_t view_file_bytes(const struct view *view, const struct view_file *file,
                        const text_list *columns);
/* For after FROM. `files` may be NULL for all. */
enum err view_relation(const char **relation, struct view *view, const index_list *files,
                       const text_list *columns, bool with_file, struct error *err) MUST_CHECK;
