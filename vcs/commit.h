/* Signed commits. Every history starts at the same root, which is not stored and has no parent. */
#pragma once

#include "vcs/repo.h"

enum { COMMIT_MAX_PARENTS = 2 };

/* A key may repeat; order is kept. */
struct property {
    const char *key, *value;
};
typedef VEC(struct property) property_list;

struct commit {
    struct link link;
    struct link tree;
    struct link parents[COMMIT_MAX_PARENTS]; /* the branch's own past first */
    size_t parent_count;
    uint64_t generation; /* above every parent's; the root's is 0 */
    int64_t time_us;
    const char *author; /* the authenticated user */
    const char *message;
    property_list properties;
    struct link receipt; /* zero if the commit did not pass the gate of a protected branch */
    struct oid key_id;
    struct slice signature;
    struct slice signed_bytes;

    /* Kept by the store beside the commit, to search its first-parent chain in O(log n) steps. */
    uint64_t depth; /* the length of that chain; the root's is 0 */
    struct link shortcut;
};

/* Its id is SHA-256("empty"), as in Nessie. */
const struct link *commit_root(void);

/* ERR_CORRUPT if the stored bytes do not have the link's id. */
enum err commit_read(struct commit *commit, struct arena *arena, struct repo *repo,
                     const struct link *link, struct error *err) MUST_CHECK;
/* Whether the text is 8 to 64 hex digits. */
bool commit_is_hash(const char *text);
/* The ERR_NO_REF of an unknown hash, for callers that hide a commit in the same words. */
enum err commit_missing(const char *hex, struct error *err);
/* Sets the position that belongs to the link's id, if that commit is stored. */
enum err commit_locate(bool *found, struct link *link, struct repo *repo, struct error *err)
    MUST_CHECK;
/* By 8 to 64 hex digits. ERR_NO_REF if none matches, ERR_INVALID if several do. */
enum err commit_find(struct link *link, struct repo *repo, const char *hex, struct error *err)
    MUST_CHECK;

/* Signs and stores a commit from its tree, parents, author, message and properties, and fills in
 * the rest. Its time is now, and later than its first parent's. `receipt` may be absent. */
enum err commit_write(struct commit *commit, struct arena *arena, struct repo *txn,
                      struct slice receipt, struct error *err) MUST_CHECK;
/* An absent slice if the commit has none. */
enum err commit_receipt(struct slice *receipt, struct arena *arena, struct repo *repo,
                        const struct commit *commit, struct error *err) MUST_CHECK;
/* The first value, or NULL. */
const char *commit_property(const struct commit *commit, const char *key);

/* Reads the bytes that a commit's id is the hash of. It lacks its own link, and all positions. */
enum err commit_decode(struct commit *commit, struct arena *arena, struct slice bytes,
                       struct error *err) MUST_CHECK;

/* What rises along a first-parent chain. */
enum commit_measure { COMMIT_DEPTH, COMMIT_GENERATION, COMMIT_TIME };
/* Replaces `commit` with the newest of its first-parent chain whose measure is at most `most`, or
 * else with the root. */
enum err commit_seek(struct commit *commit, struct arena *arena, struct repo *repo,
                     enum commit_measure measure, int64_t most, struct error *err) MUST_CHECK;
