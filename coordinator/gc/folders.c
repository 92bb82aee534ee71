/* The folders that clean-up may touch: those that this catalog named, and those handed to it. */
#include "coordinator/gc/run.h"

#include "base/name.h"
#include "base/text.h"
#include "coordinator/catalog/home.h"
#include "coordinator/catalog/names.h"
#include "coordinator/gate/internal.h"

#define ADOPTED_PREFIX "adopted "

/* NULL for a location outside the warehouses. */
static enum err canonical_folder(const char **folder, struct arena *arena, struct blobs *blobs,
                                 const char *location, struct error *err)
{
    ERROR(outside);
    struct blob_place place;
    enum err located = blob_locate(&place, arena, blobs, location, &outside);

    *folder = NULL;
    if (located != OK)
        return located == ERR_MEMORY ? error_move(err, &outside) : OK;
    *folder = arena_printf(arena, "%s%s", place.canonical,
                           text_ends_with(place.canonical, "/") ? "" : "/");
    TRY_ALLOC(*folder);
    return OK;
}

enum err folders_key(struct slice *key, struct arena *arena, const struct run *run,
                     const char *location, struct error *err)
{
    const char *canonical = NULL;

    *key = home_find_id(repo_catalog_id(run->repo), location);
    if (!key->data && run->adopted.count > 0)
        TRY(canonical_folder(&canonical, arena, catalog_blobs(run->catalog), location, err));
    VEC_EACH(folder, &run->adopted)
        if (canonical && text_starts_with(canonical, *folder))
            *key = slice_text(*folder);
    return OK;
}

enum err folders_load_adopted(struct run *run, struct error *err)
{
    kv_entry_list entries = {0};

    TRY(kv_list(&entries, run->arena, repo_kv(run->repo), KV_CLEANUP,
                &(struct kv_range){.prefix = slice_text(ADOPTED_PREFIX)}, err));
    VEC_EACH(entry, &entries)
        TRY_ALLOC(VEC_PUSH(run->arena, &run->adopted, (const char *)entry->value.data));
    return OK;
}

static enum err refuse_wide(const char *folder, const char *holds, struct error *err)
{
    return error_set(err, ERR_INVALID, "%s is not this table's alone: it also holds %s", folder,
                     holds);
}

static enum err require_no_warehouse_in(const char *folder, struct blobs *blobs, struct error *err)
{
    ARENA(scratch);
    size_t count;
    const struct warehouse *warehouses = blobs_warehouses(&count, blobs);

    for (size_t i = 0; i < count; i++) {
        const char *root;
        TRY(canonical_folder(&root, &scratch, blobs, warehouses[i].location, err));
        if (root && text_starts_with(root, folder))
            return refuse_wide(folder, "a whole warehouse", err);
    }
    return OK;
}

static enum err require_no_other_table_in(const char *folder, struct draft *view,
                                          struct catalog *catalog, const char *table,
                                          struct error *err)
{
    tree_entry_list entries = {0};

    TRY(draft_list(&entries, view, &(struct tree_range){.prefix = (const char[]){KEY_CONTENT, 0}},
                   err));
    VEC_EACH(entry, &entries) {
        ARENA(scratch);
        struct content other;
        const char *file = NULL;
        TRY(content_decode(&other, &scratch, entry->value, err));
        if (other.location && !text_equal(key_name(entry->key), table))
            TRY(canonical_folder(&file, &scratch, catalog_blobs(catalog), other.location, err));
        if (file && text_starts_with(file, folder))
            return refuse_wide(folder, name_written(&scratch, key_name(entry->key)), err);
    }
    return OK;
}

enum err folders_adopt(const char **folder, struct arena *arena, struct catalog *catalog,
                       const char *table, struct error *err)
{
    struct repo *repo = catalog_repo(catalog);
    const struct table_metadata *metadata;
    struct content content;
    struct commit head;
    struct draft *view;

    TRY(gate_read_head(&(struct ref){0}, &head, arena, repo, REF_DEFAULT, err));
    TRY(draft_open(&view, arena, repo, &head, err));
    TRY(catalog_find(&content, view, table, CONTENT_TABLE, err));
    TRY(catalog_read_table(&metadata, arena, catalog, &content, err));
    TRY(canonical_folder(folder, arena, catalog_blobs(catalog), metadata->location, err));
    if (!*folder)
        return error_set(err, ERR_FORBIDDEN, "%s is outside the warehouses", metadata->location);
    TRY(require_no_warehouse_in(*folder, catalog_blobs(catalog), err));
    TRY(require_no_other_table_in(*folder, view, catalog, table, err));

    struct oid id = oid_of(slice_text(*folder));
    const char *key = arena_printf(arena, ADOPTED_PREFIX "%s", oid_hex(&id).text);
    TRY_ALLOC(key);
    return kv_put(repo_kv(repo), KV_CLEANUP, slice_text(key), slice_text(*folder), err);
}
