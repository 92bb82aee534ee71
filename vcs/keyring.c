#include "vcs/keyring.h"

#include "base/clock.h"

#define ROTATION_PREFIX "rotation/"

enum { ROTATION_SERIAL = 1, ROTATION_KEY, ROTATION_TIME };

enum err rotation_decode(struct rotation *rotation, struct slice bytes, struct error *err)
{
    struct record record = record_open(bytes);

    *rotation = (struct rotation){.serial = record_get_uint(&record, ROTATION_SERIAL)};
    struct slice key = record_get(&record, ROTATION_KEY);
    if (record_require(&record, key.size == SIGN_PUBLIC_SIZE))
        memcpy(rotation->key.bytes, key.data, SIGN_PUBLIC_SIZE);
    rotation->time_us = record_get_int(&record, ROTATION_TIME);
    rotation->sealed = seal_get(&record, bytes);
    return record_finish(&record, "the record of a signing key", err);
}

enum err keyring_list(kv_entry_list *rotations, struct arena *arena, struct repo *repo,
                      struct error *err)
{
    struct kv_range range = {.prefix = slice_text(ROTATION_PREFIX)};

    return kv_list(rotations, arena, repo_kv(repo), KV_META, &range, err);
}

enum err keyring_last(struct rotation *rotation, struct arena *arena, struct repo *repo,
                      struct error *err)
{
    kv_entry_list all;

    *rotation = (struct rotation){0};
    TRY(keyring_list(&all, arena, repo, err));
    return all.count > 0 ? rotation_decode(rotation, all.items[all.count - 1].value, err) : OK;
}

enum err keyring_add(struct repo *txn, const struct public_key *key, struct error *err)
{
    ARENA(arena);
    BUF(name);
    BUF(bytes);
    struct rotation last;

    TRY(keyring_last(&last, &arena, txn, err));
    struct kv_number serial = kv_number(last.serial + 1);
    buf_add_text(&name, ROTATION_PREFIX);
    buf_add(&name, &serial, sizeof serial);
    record_add_uint(&bytes, ROTATION_SERIAL, last.serial + 1);
    record_add(&bytes, ROTATION_KEY, slice_of(key->bytes, sizeof key->bytes));
    record_add_int(&bytes, ROTATION_TIME, clock_now());
    seal_add(&bytes, repo_signer(txn), SIGN_ROTATION, repo_catalog_id(txn));
    TRY_ALLOC(!name.failed && !bytes.failed);
    return kv_put(repo_kv(txn), KV_META, buf_slice(&name), buf_slice(&bytes), err);
}
