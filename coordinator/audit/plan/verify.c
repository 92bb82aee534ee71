/* Statistics and stored results say nothing of whether a file is there. So each file that a change
 * adds is asked for its last bytes, which a missing or truncated one cannot give. */
#include "coordinator/audit/plan/view.h"

#include "base/pool.h"
#include "base/text.h"

enum { FILES_PER_THREAD = 8, MOST_THREADS = 16 };

struct probes {
    const struct audit *audit;
    file_list files;
    bool *damaged;
};

static bool is_parquet(const struct table_file *file)
{
    return text_equal(file->format, "PARQUET");
}

static enum err probe(size_t index, void *context, struct error *err)
{
    static const char magic[] = "PAR1";
    const struct probes *probes = context;
    const struct table_file *file = probes->files.items[index];
    struct blobs *blobs = catalog_blobs(probes->audit->auditor->catalog);
    char tail[sizeof magic - 1];
    ERROR(unread);

    probes->damaged[index] =
        file->size < (int64_t)sizeof tail ||
        blob_read_range(tail, blobs, file->path, file->size - (int64_t)sizeof tail, sizeof tail,
                        &unread) != OK ||
        (is_parquet(file) && memcmp(tail, magic, sizeof tail) != 0);
    return cancel_check(probes->audit->request->cancel, err);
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
    TRY_ALLOC(probes.damaged =
                  arena_array(view->survey->arena, probes.files.count + 1, sizeof(bool)));

    size_t width = 1 + (probes.files.count / FILES_PER_THREAD);
    TRY(parallel_for(probes.files.count, width < MOST_THREADS ? width : MOST_THREADS, probe,
                     &probes, err));
    for (size_t i = 0; i < probes.files.count; i++)
        if (probes.damaged[i])
            TRY_ALLOC(VEC_PUSH(view->survey->arena, damaged, probes.files.items[i]));
    return OK;
}

enum err view_verify(struct view *view, struct error *err)
{
    file_list damaged = {0};

    TRY(list_damaged(&damaged, view, err));
    view->damaged = damaged.count > 0;
    for (size_t at = 0; at < view->file_count; at++) {
        struct view_file *file = &view->files[at];

        file->doubtful = !is_parquet(file->file) || file_list_find(&damaged, file->file);
        VEC_EACH(deletes, &file->deletes)
            file->doubtful |= file_list_find(&damaged, *deletes) != NULL;
    }
    return OK;
}
