#include "storage/blob/blob.h"

#include "base/fault.h"
#include "base/mem.h"
#include "base/text.h"
#include "storage/blob/location.h"
#include "storage/blob/store.h"

struct blobs {
    struct arena arena;
    const struct warehouse *warehouses;
    struct store *stores;
    size_t count;
};

static enum err open_store(struct store *store, struct arena *arena, struct error *err)
{
    const char *location = store->warehouse->location;
    enum err code = location_normalize(&store->alias, arena, location, err);

    if (code == ERR_FORBIDDEN)
        return error_set(
            err, ERR_INVALID,
            "'%s' must be an absolute path, or a file:/// or s3:// location, without '..'",
            location);
    TRY(code);
    if (text_starts_with(store->alias, LOCATION_S3))
        return s3_store_open(store, arena, err);
    return local_store_open(store, arena, err);
}

static enum err open_stores(struct blobs *blobs, struct error *err)
{
    blobs->stores = arena_array(&blobs->arena, blobs->count, sizeof(*blobs->stores));
    TRY_ALLOC(blobs->stores);
    for (size_t i = 0; i < blobs->count; i++) {
        blobs->stores[i].warehouse = &blobs->warehouses[i];
        if (open_store(&blobs->stores[i], &blobs->arena, err) != OK)
            return error_wrap(err, "warehouse '%s'", blobs->warehouses[i].name);
    }
    return OK;
}

enum err blobs_open(struct blobs **blobs, const struct warehouse *warehouses, size_t count,
                    struct error *err)
{
    if (count == 0)
        return error_set(err, ERR_INVALID, "no warehouse is configured");

    struct blobs *opened = mem_zeroed(1, sizeof(*opened));
    TRY_ALLOC(opened);
    opened->warehouses = warehouses;
    opened->count = count;

    enum err code = open_stores(opened, err);
    if (code == OK)
        *blobs = opened;
    else
        blobs_close(opened);
    return code;
}

void blobs_close(struct blobs *blobs)
{
    if (blobs)
        arena_free(&blobs->arena);
    mem_free(blobs);
}

const struct warehouse *blobs_warehouses(size_t *count, const struct blobs *blobs)
{
    *count = blobs->count;
    return blobs->warehouses;
}

/* Where warehouses nest, the innermost owns the file. */
static void consider(struct blob *blob, const struct store *store, const char *key)
{
    if (key && (!blob->store || key > blob->key)) {
        blob->store = store;
        blob->key = key;
    }
}

static enum err find(struct blob *blob, struct arena *arena, const struct blobs *blobs,
                     const char *location, struct error *err)
{
    const char *normal;

    TRY(location_normalize(&normal, arena, location, err));
    *blob = (struct blob){.location = location};
    for (const struct store *store = blobs->stores; store < blobs->stores + blobs->count; store++) {
        consider(blob, store, location_below(normal, store->root));
        consider(blob, store, location_below(normal, store->alias));
    }
    if (blob->store)
        return OK;
    error_format(err, ERR_FORBIDDEN, "'%s' is outside every warehouse", location);
    error_set_hint(err, "Add its folder or bucket to the warehouses in weir.yaml.");
    return ERR_FORBIDDEN;
}

/* As find(), just before real storage is used. */
static enum err reach(struct blob *blob, struct arena *arena, const struct blobs *blobs,
                      const char *location, struct error *err)
{
    TRY(find(blob, arena, blobs, location, err));
    if (fault_fires(FAULT_STORAGE))
        return error_set(err, ERR_IO, "cannot reach '%s': injected fault", location);
    return OK;
}

static const char *canonical(struct arena *arena, const struct blob *blob)
{
    return arena_printf(arena, "%s%s%s", blob->store->root, *blob->key ? "/" : "", blob->key);
}

enum err blob_locate(struct blob_place *place, struct arena *arena, struct blobs *blobs,
                     const char *location, struct error *err)
{
    ARENA(scratch);
    struct blob blob;

    TRY(find(&blob, &scratch, blobs, location, err));
    if (blob.store->kind->vet)
        TRY(blob.store->kind->vet(&blob, err));
    place->warehouse = blob.store->warehouse;
    place->canonical = canonical(arena, &blob);
    TRY_ALLOC(place->canonical);
    place->local_path = blob.store->folder ? place->canonical + strlen(LOCATION_FILE) : NULL;
    return OK;
}

enum err blob_read(struct slice *bytes, struct arena *arena, struct blobs *blobs,
                   const char *location, size_t most, struct error *err)
{
    ARENA(scratch);
    struct blob blob;

    TRY(reach(&blob, &scratch, blobs, location, err));
    return blob.store->kind->read(bytes, arena, &blob, most, err);
}

enum err blob_read_range(void *bytes, struct blobs *blobs, const char *location, int64_t offset,
                         size_t size, struct error *err)
{
    ARENA(scratch);
    struct blob blob;

    TRY(reach(&blob, &scratch, blobs, location, err));
    if (offset < 0 || size > (uint64_t)(INT64_MAX - offset))
        return error_set(err, ERR_CORRUPT, "'%s' cannot have %zu bytes at offset %lld", location,
                         size, (long long)offset);
    return blob.store->kind->read_range(bytes, &blob, offset, size, err);
}

enum err blob_write(struct blobs *blobs, const char *location, struct slice bytes,
                    struct error *err)
{
    ARENA(scratch);
    struct blob blob;

    TRY(reach(&blob, &scratch, blobs, location, err));
    return blob.store->kind->write(&blob, bytes, err);
}

enum err blob_make_room(struct blobs *blobs, const char *location, struct error *err)
{
    ARENA(scratch);
    struct blob blob;

    TRY(reach(&blob, &scratch, blobs, location, err));
    return blob.store->kind->make_room ? blob.store->kind->make_room(&blob, err) : OK;
}

enum err blob_delete(struct blobs *blobs, const char *location, struct error *err)
{
    ARENA(scratch);
    struct blob blob;

    TRY(reach(&blob, &scratch, blobs, location, err));
    return blob.store->kind->remove(&blob, err);
}

enum err blob_stat(struct blob_info *info, struct arena *arena, struct blobs *blobs,
                   const char *location, struct error *err)
{
    ARENA(scratch);
    struct blob blob;

    TRY(reach(&blob, &scratch, blobs, location, err));
    TRY(blob.store->kind->stat(info, &blob, err));
    info->location = canonical(arena, &blob);
    TRY_ALLOC(info->location);
    return OK;
}

enum err blob_list(struct blobs *blobs, const char *folder, blob_visitor visit, void *context,
                   struct error *err)
{
    ARENA(scratch);
    struct blob blob;

    TRY(reach(&blob, &scratch, blobs, folder, err));
    return blob.store->kind->list(&blob, visit, context, err);
}
