/* A commit's place in the graph, which is all that a walk needs of it. Recent ones are cached,
 * since each request on a busy branch walks the same few hundred. So reading one does not prove
 * that the commit is still stored, or unaltered: commit_read() does. */
#pragma once

#include "vcs/commit.h"

struct outline {
    struct link link;
    struct link parents[COMMIT_MAX_PARENTS];
    struct link shortcut;
    size_t parent_count;
    uint64_t generation, depth;
    int64_t time_us;
};

enum err outline_read(struct outline *outline, struct repo *repo, const struct link *link,
                      struct error *err) MUST_CHECK;
/* Shortcuts span 1, 3, 7, 15... commits: the least term of the depth as a skew-binary number. */
uint64_t outline_shortcut_span(uint64_t depth);
/* As commit_seek(). */
enum err outline_seek(struct outline *outline, struct repo *repo, enum commit_measure measure,
                      int64_t most, struct error *err) MUST_CHECK;
