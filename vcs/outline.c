#include "vcs/outline.h"

#include "vcs/repo_private.h"

/* NULL if another thread has it, which is a miss and no reason to wait. */
static struct outline_slot *take_slot(struct repo *repo, const struct link *link)
{
    if (repo->loose || repo->recheck)
        return NULL;
    struct outline_slot *slot = &repo->shared->outlines[link->position % REPO_OUTLINE_SLOTS];
    return atomic_exchange_explicit(&slot->taken, true, memory_order_acquire) ? NULL : slot;
}

static void release_slot(struct outline_slot **slot)
{
    if (*slot)
        atomic_store_explicit(&(*slot)->taken, false, memory_order_release);
}

static bool recall(struct outline *outline, struct repo *repo, const struct link *link)
{
    CLEANUP(release_slot) struct outline_slot *slot = take_slot(repo, link);

    if (!slot || slot->outline.parent_count == 0 || slot->outline.link.position != link->position ||
        !oid_equal(&slot->outline.link.id, &link->id))
        return false;
    *outline = slot->outline;
    return true;
}

static void remember(struct repo *repo, const struct outline *outline)
{
    CLEANUP(release_slot) struct outline_slot *slot = take_slot(repo, &outline->link);

    if (slot)
        slot->outline = *outline;
}

enum err outline_read(struct outline *outline, struct repo *repo, const struct link *link,
                      struct error *err)
{
    ARENA(scratch);
    struct commit commit;

    if (recall(outline, repo, link))
        return OK;
    TRY(commit_read(&commit, &scratch, repo, link, err));
    *outline = (struct outline){.link = commit.link,
                                .parents = {commit.parents[0], commit.parents[1]},
                                .shortcut = commit.shortcut,
                                .parent_count = commit.parent_count,
                                .generation = commit.generation,
                                .depth = commit.depth,
                                .time_us = commit.time_us};
    remember(repo, outline);
    return OK;
}

uint64_t outline_shortcut_span(uint64_t depth)
{
    uint64_t term = UINT64_MAX;

    while (depth != term && depth > 0) {
        if (term > depth)
            term >>= 1;
        else
            depth -= term;
    }
    return depth;
}

static bool is_past(const struct outline *outline, enum commit_measure measure, int64_t most)
{
    if (outline->parent_count == 0)
        return false;
    if (measure == COMMIT_TIME)
        return outline->time_us > most;
    return (int64_t)(measure == COMMIT_DEPTH ? outline->depth : outline->generation) > most;
}

/* Only depths tell that without reading where it leads. */
static bool shortcut_overshoots(const struct outline *outline, enum commit_measure measure,
                                int64_t most)
{
    return measure == COMMIT_DEPTH &&
           (int64_t)(outline->depth - outline_shortcut_span(outline->depth)) < most;
}

enum err outline_seek(struct outline *outline, struct repo *repo, enum commit_measure measure,
                      int64_t most, struct error *err)
{
    while (is_past(outline, measure, most)) {
        struct link parent = outline->parents[0];
        struct link next = shortcut_overshoots(outline, measure, most) ? parent : outline->shortcut;

        TRY(outline_read(outline, repo, &next, err));
        if (measure != COMMIT_DEPTH && !is_past(outline, measure, most) &&
            !oid_equal(&next.id, &parent.id))
            TRY(outline_read(outline, repo, &parent, err));
        if (measure == COMMIT_DEPTH && (int64_t)outline->depth < most)
            return error_set(err, ERR_CORRUPT,
                             "the store misplaces commit %s in its first-parent chain",
                             oid_short(&next.id).text);
    }
    return OK;
}
