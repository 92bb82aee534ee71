/* Statistics and stored results say nothing of whether a file is there. So each file that a change
 * adds is asked for its last bytes, which a missing or truncated one cannot give. */
#include "coordinator/audit/plan/view.h"

#include "base/pool.h"
#include "base/text.h"
#include "coordinator/catalog/state.h"

enum { FILES_PER_THREAD = 8, MOST_THREADS = 16 };

#define PARQUET_MAGIC "PAR1"

enum finding { FOUND_SOUND, FOUND_ODD, FOUND_UNREADABLE };

struct tail {
    char bytes[sizeof PARQUET_MAGIC - 1];
};

struct probes {
    const struct audit *audit;
    file_list files;
    enum finding *findings;
};

static bool is_parquet(const struct table_file *file)
{
    return text_equal(file->format, "PARQUET");
}

static enum err read_tail(struct tail *tail, const struct audit *audit,
                          const struct table_file *file, struct error *err)
{
    int64_t size = sizeof tail->bytes;

    return blob_read_range(tail->bytes, catalog_blobs(audit->auditor->catalog), file->path,
                           file->size < size ? 0 : file->size - size, sizeof tail->bytes, err);
}

static enum err probe(size_t index, void *context, struct error *err)
{
    const struct probes *probes = context;
    const struct table_file *file = probes->files.items[index];
    struct tail tail;
    ERROR(unread);

    if (read_tail(&tail, probes->audit, file, &unread) != OK)
        probes->findings[index] = FOUND_UNREADABLE;
    else if (file->size < (int64_t)sizeof tail.bytes ||
             (is_parquet(file) && memcmp(tail.bytes, PARQUET_MAGIC, sizeof tail.bytes) != 0))
        probes->findings[index] = FOUND_ODD;
    else
        probes->findings[index] = FOUND_SOUND;
    return cancel_check(probes->audit->request->cancel, err);
}

static enum err probe_all(struct probes *probes, struct error *err)
{
    size_t count = probes->files.count;
    size_t width = 1 + (count / FILES_PER_THREAD);

    TRY_ALLOC(probes->findings =
                  arena_array(probes->audit->arena, count + 1, sizeof *probes->findings));
    return parallel_for(count, width < MOST_THREADS ? width : MOST_THREADS, probe, probes, err);
}

static enum err list_added(file_list *added, const struct view *view, struct error *err)
{
    struct arena *arena = view->survey->arena;

    for (size_t at = 0; at < view->file_count; at++) {
        const struct view_file *file = &view->files[at];

        if (file->change == CHANGE_ONLY_HERE)
            TRY_ALLOC(VEC_PUSH(arena, added, file->file));
        VEC_EACH(deletes, &file->deletes)
            if (file->change != CHANGE_NONE &&
                !(file->twin && file_list_find(&file->twin->deletes, *deletes)))
                TRY_ALLOC(VEC_PUSH(arena, added, *deletes));
    }
    file_list_sort(added);

    size_t count = 0;
    VEC_EACH(file, added)
        if (count == 0 || added->items[count - 1] != *file)
            added->items[count++] = *file;
    added->count = count;
    return OK;
}

static enum err list_damaged(file_list *damaged, const struct view *view, struct error *err)
{
    struct probes probes = {.audit = view->survey->audit};

    TRY(list_added(&probes.files, view, err));
    TRY(probe_all(&probes, err));
    for (size_t i = 0; i < probes.files.count; i++)
        if (probes.findings[i] != FOUND_SOUND)
            TRY_ALLOC(VEC_PUSH(view->survey->arena, damaged, probes.files.items[i]));
    return OK;
}

enum err view_verify(struct view *view, struct error *err)
{
    file_list damaged = {0};

    TRY(list_damaged(&damaged, view, err));
    view->damaged = damaged.count > 0;
    if (!view->damaged)
        TRY_ALLOC(VEC_PUSH(view->survey->arena, &view->survey->audit->sound, view->subject->name));
    for (size_t at = 0; at < view->file_count; at++) {
        struct view_file *file = &view->files[at];

        file->doubtful = !is_parquet(file->file) || file_list_find(&damaged, file->file);
        VEC_EACH(deletes, &file->deletes)
            file->doubtful |= file_list_find(&damaged, *deletes) != NULL;
    }
    return OK;
}

static enum err list_added_by_manifests(file_list *added, const struct audit *audit,
                                        const struct subject *subject, struct error *err)
{
    struct catalog *catalog = audit->auditor->catalog;
    struct manifests *manifests = catalog_manifests(catalog);
    struct snapshot_files before, after;
    struct live_diff diff;
    ERROR(unread);

    TRY(state_snapshot(&after, audit->arena, catalog, &subject->contents[SIDE_CANDIDATE], err));
    /* A release may replace a published table that cannot be read; then all of it is new. */
    if (state_snapshot(&before, audit->arena, catalog, &subject->contents[SIDE_PUBLISHED],
                       &unread) != OK ||
        live_files_diff(&diff, audit->arena, manifests, before, after, &unread) != OK)
        TRY(live_files_read(&diff.added, audit->arena, manifests, after, err));
    TRY_ALLOC(live_files_join(added, audit->arena, &diff.added));
    return OK;
}

enum err audit_require_added_files(const struct audit *audit, const struct subject *subject,
                                   struct error *err)
{
    struct probes probes = {.audit = audit};

    if (text_list_has(&audit->sound, subject->name))
        return OK;
    TRY(list_added_by_manifests(&probes.files, audit, subject, err));
    TRY(probe_all(&probes, err));
    /* Asked again for the cause, which also forgives a passing fault. */
    for (size_t i = 0; i < probes.files.count; i++)
        if (probes.findings[i] == FOUND_UNREADABLE &&
            read_tail(&(struct tail){0}, audit, probes.files.items[i], err) != OK)
            return error_wrap(err, "a file that the change adds cannot be read");
    return OK;
}
