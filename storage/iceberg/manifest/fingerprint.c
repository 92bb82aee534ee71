/* Sequence numbers change when files are published, so they are not hashed. The delete files, in
 * the order of their horizons, cut the data files into layers; the hash is of the alternating sums
 * of data and delete files, which is the same under any renumbering that keeps the layers. */
#include "base/buf.h"
#include "storage/iceberg/manifest/deletes.h"
#include "storage/iceberg/manifest/store.h"

#include <stdlib.h>

struct layers {
    struct arena *arena;
    file_list deletes;     /* by rising horizon */
    struct set_sum **data; /* [n]: the files that just the first n deletes miss; NULL if none */
};

static int compare_horizons(const void *a, const void *b)
{
    int64_t left = deletes_horizon(*(const struct table_file *const *)a);
    int64_t right = deletes_horizon(*(const struct table_file *const *)b);

    return (left > right) - (left < right);
}

static enum err start_layers(struct layers *layers, const manifest_set *set, struct error *err)
{
    VEC_EACH(listed, set) {
        for (size_t i = 0; listed->info->holds_deletes && i < listed->manifest->live.count; i++)
            TRY_ALLOC(VEC_PUSH(layers->arena, &layers->deletes, &listed->manifest->live.items[i]));
    }
    if (layers->deletes.count > 1)
        qsort((void *)layers->deletes.items, layers->deletes.count, sizeof *layers->deletes.items,
              compare_horizons);
    layers->data = (struct set_sum **)arena_array(layers->arena, layers->deletes.count + 1,
                                                  sizeof *layers->data);
    TRY_ALLOC(layers->data);
    return OK;
}

/* NULL when out of memory. */
static struct set_sum *layer_of(struct layers *layers, int64_t sequence_number)
{
    size_t low = 0;

    for (size_t high = layers->deletes.count; low < high;) {
        size_t middle = low + ((high - low) / 2);

        if (deletes_horizon(layers->deletes.items[middle]) <= sequence_number)
            low = middle + 1;
        else
            high = middle;
    }
    if (!layers->data[low])
        layers->data[low] = arena_new(layers->arena, struct set_sum);
    return layers->data[low];
}

static enum err add_data(struct layers *layers, const struct manifest *manifest, struct error *err)
{
    struct set_sum *lowest = layer_of(layers, manifest->info.min_sequence_number);

    TRY_ALLOC(lowest);
    if (lowest == layer_of(layers, manifest->max_sequence_number)) {
        set_sum_add(lowest, &manifest->sum);
        return OK;
    }
    VEC_EACH(file, &manifest->live) {
        struct set_sum *layer = layer_of(layers, file->sequence_number);

        TRY_ALLOC(layer);
        set_sum_add_member(layer, &file->digest);
    }
    return OK;
}

static void add_digest(struct buf *out, const struct set_sum *sum)
{
    struct oid digest = set_sum_digest(sum);

    buf_add(out, digest.bytes, sizeof digest.bytes);
}

static enum err digest_layers(struct oid *digest, const struct layers *layers, struct error *err)
{
    struct set_sum deletes = {0};
    BUF(out);

    for (size_t i = 0; i <= layers->deletes.count; i++) {
        if (layers->data[i]) {
            add_digest(&out, &deletes);
            add_digest(&out, layers->data[i]);
            deletes = (struct set_sum){0};
        }
        if (i < layers->deletes.count)
            set_sum_add_member(&deletes, &layers->deletes.items[i]->digest);
    }
    add_digest(&out, &deletes);
    TRY(buf_check(&out, err));
    *digest = oid_of(buf_slice(&out));
    return OK;
}

static enum err note_spec(struct live_fingerprint *fingerprint, struct arena *arena, int32_t id,
                          struct error *err)
{
    size_t place = 0;

    while (place < fingerprint->spec_ids.count && fingerprint->spec_ids.items[place] < id)
        place++;
    if (place < fingerprint->spec_ids.count && fingerprint->spec_ids.items[place] == id)
        return OK;
    TRY_ALLOC(VEC_PUSH(arena, &fingerprint->spec_ids, id));

    int32_t *ids = fingerprint->spec_ids.items;
    memmove(ids + place + 1, ids + place, (fingerprint->spec_ids.count - 1 - place) * sizeof *ids);
    ids[place] = id;
    return OK;
}

enum err live_files_fingerprint(struct live_fingerprint *fingerprint, struct arena *arena,
                                struct manifests *manifests, struct snapshot_files snapshot,
                                struct error *err)
{
    ARENA(scratch);
    struct layers layers = {.arena = &scratch};
    manifest_set set;

    *fingerprint = (struct live_fingerprint){0};
    TRY(manifests_read(&set, &scratch, manifests, snapshot, err));
    TRY(start_layers(&layers, &set, err));
    VEC_EACH(listed, &set) {
        if (listed->manifest->live.count == 0)
            continue;
        TRY(note_spec(fingerprint, arena, listed->manifest->info.spec_id, err));
        if (!listed->info->holds_deletes)
            TRY(add_data(&layers, listed->manifest, err));
    }
    return digest_layers(&fingerprint->digest, &layers, err);
}
