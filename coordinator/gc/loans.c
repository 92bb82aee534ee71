/* Tables that borrow files from other tables' folders. It matters once one of them cannot be read:
 * then nothing says which of those files it needs. */
#include "coordinator/gc/run.h"

#include "base/random.h"
#include "base/text.h"
#include "coordinator/catalog/home.h"

/* The lending folders' ids, end to end. */
#define LENDERS_KEY slice_text("lenders")
enum { ID_LENGTH = sizeof(struct uuid) - 1 };

static enum err add(struct run *run, struct slice folder, struct error *err)
{
    struct needed *needed = &run->needed;

    if (!map_get(&needed->lent, folder))
        TRY_ALLOC(arena_keep(run->arena, &folder) &&
                  map_put(&needed->lent, run->arena, folder, run) &&
                  VEC_PUSH(run->arena, &needed->lenders, folder));
    return OK;
}

enum err loans_note(struct run *run, const char *location, struct error *err)
{
    struct slice folder = home_find_id(repo_catalog_id(run->repo), location);

    return folder.data && !slice_equal(folder, run->needed.home) ? add(run, folder, err) : OK;
}

enum err loans_remember(struct run *run, struct error *err)
{
    struct kv *kv = repo_kv(run->repo);
    struct slice earlier = {0};
    BUF(all);

    if (run->needed.any_blocked)
        TRY(kv_get(&earlier, run->arena, kv, KV_CLEANUP, LENDERS_KEY, err));
    for (size_t at = 0; at + ID_LENGTH <= earlier.size; at += ID_LENGTH)
        TRY(add(run, slice_of(earlier.data + at, ID_LENGTH), err));
    VEC_EACH(folder, &run->needed.lenders)
        buf_add(&all, folder->data, folder->size);
    TRY(buf_check(&all, err));
    return run->apply ? kv_put(kv, KV_CLEANUP, LENDERS_KEY, slice_text(buf_text(&all)), err) : OK;
}

/* `add_files` and `snapshot` give a table a name mapping. */
bool loans_may_be_anywhere(const struct table_metadata *metadata)
{
    static const char *const signs[] = {NAME_MAPPING_PROPERTY, "write.data.path",
                                        "write.object-storage.path", "write.folder-storage.path"};

    for (size_t i = 0; metadata && i < COUNT_OF(signs); i++)
        if (metadata_property(metadata, signs[i]))
            return true;
    return !metadata;
}
