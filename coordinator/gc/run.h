/* One run of clean-up, and its steps in the order in which they are safe. */
#pragma once

#include "base/map.h"
#include "coordinator/gate/gate.h"
#include "vcs/proof/policy.h"
#include "vcs/reach.h"

#include <pthread.h>

/* What a run has found so far. Others read it, under the mutex, while the run goes on. */
struct tally {
    pthread_mutex_t *mutex;
    const char *doing; /* a constant */
    int64_t snapshots, commits, files_seen, files, bytes, results;
    struct swept graph;
    json_t *branches; /* idle ones */
    json_t *skipped;  /* table name to reason */
};

void tally_step(struct tally *tally, const char *doing);
void tally_count(struct tally *tally, int64_t *counter, int64_t amount);
void tally_branch(struct tally *tally, const char *branch);
/* A table has one reason: the first, unless a later one `outranks` it. */
void tally_skip(struct tally *tally, const char *table, const char *reason, bool outranks);

/* What the files of retained commits are called, and which folders must not be swept. */
struct needed {
    struct reach values;
    struct map names;          /* hashes of files' own names */
    struct map read;           /* hashes of the manifest lists and manifests that were followed */
    struct map homes;          /* keys (folders.c) of retained tables */
    struct map blocked;        /* and of those with something unreadable */
    struct map lent;           /* and of those that hold files of other tables */
    struct slice home;         /* of the table that is being read */
    VEC(struct slice) lenders; /* the keys of `lent` */
    bool any_blocked;
    bool all_blocked;    /* by an unreadable table that may have files in any folder */
    size_t commits_done; /* of `retained` */
};

struct run {
    struct arena *arena;
    struct gate *gate;
    struct catalog *catalog;
    struct auditor *auditor;
    struct repo *repo;
    struct caller caller;
    bool apply;
    struct cancel *cancel;
    struct tally *tally;

    struct policy policy;
    int64_t now_us;
    int64_t history_from_us, grace_from_us;
    int64_t files_before_us; /* no file that is newer is deleted */
    text_list adopted;       /* canonical folders, each with a slash at its end */
    text_list idle;          /* branches that a dry run takes for deleted */

    link_list retained;
    struct map retained_by_id;
    struct needed needed;
};

enum err run_all(struct run *run, struct error *err) MUST_CHECK;

/* branches.c: deletes idle branches, and forgets deleted ones past the grace period. */
enum err branches_retire(struct run *run, struct error *err) MUST_CHECK;

/* snapshots.c: which of a table's snapshots retention keeps, by their index. */
enum err snapshots_kept(bool **kept, struct arena *arena, const struct run *run,
                        const struct table_metadata *metadata, struct error *err) MUST_CHECK;
/* Commits the removal of the others to each protected branch. */
enum err snapshots_expire(struct run *run, struct error *err) MUST_CHECK;

/* commits.c: adds the commits that refs and running work need now. `repo` may be a transaction. */
enum err commits_refresh(struct run *run, struct repo *repo, struct error *err) MUST_CHECK;
/* Marks as expired those of the census that nothing retains. */
enum err commits_expire(struct run *run, const struct census *census, struct error *err) MUST_CHECK;
/* Removes the objects that neither a retained commit nor the signed history reaches. */
enum err commits_sweep(struct run *run, const struct census *census, struct error *err) MUST_CHECK;

/* folders.c: the key of the folder of Weir's own that holds a location; absent if none does. */
enum err folders_key(struct slice *key, struct arena *arena, const struct run *run,
                     const char *location, struct error *err) MUST_CHECK;
enum err folders_load_adopted(struct run *run, struct error *err) MUST_CHECK;
enum err folders_adopt(const char **folder, struct arena *arena, struct catalog *catalog,
                       const char *table, struct error *err) MUST_CHECK;

/* needed.c: notes the files of the retained commits that it has not seen yet. */
enum err needed_update(struct run *run, struct error *err) MUST_CHECK;
bool needed_has(const struct needed *needed, const char *location);

/* loans.c: notes the folder of a needed file, if it is not that of the table being read. */
enum err loans_note(struct run *run, const char *location, struct error *err) MUST_CHECK;
/* Stores them for later runs, and adds those of earlier runs if a table could not be read. */
enum err loans_remember(struct run *run, struct error *err) MUST_CHECK;
/* Whether the table may have files in any folder. `metadata` is NULL if it could not be read. */
bool loans_may_be_anywhere(const struct table_metadata *metadata);

/* files.c: deletes the old files in Weir's own folders that are not needed. */
enum err files_sweep(struct run *run, struct error *err) MUST_CHECK;

/* absent.c: notes the metadata files that it would have deleted, had they not been gone already.
 * needed_update() must not follow. */
enum err absent_note(struct run *run, const struct census *census, struct error *err) MUST_CHECK;
