#include "coordinator/events/outbox.h"

#include "base/json.h"
#include "base/text.h"

#include <inttypes.h>

static enum err read_end(kv_entry_list *entries, struct arena *arena, struct kv *kv,
                         const char *receiver, bool newest, struct error *err)
{
    struct kv_range range = {slice_text(arena_printf(arena, "%s/", receiver)), .limit = 1,
                             .backwards = newest};

    TRY_ALLOC(range.prefix.data);
    return kv_list(entries, arena, kv, KV_OUTBOX, &range, err);
}

static enum err next_key(struct slice *key, struct arena *arena, struct kv *txn,
                         const char *receiver, struct error *err)
{
    const int64_t first = INT64_C(1000000000000000); /* so that all have as many digits */
    kv_entry_list newest = {0};
    int64_t last = first - 1;

    TRY(read_end(&newest, arena, txn, receiver, true, err));
    VEC_EACH(entry, &newest)
        if (!text_to_int(&last, (const char *)entry->key.data + strlen(receiver) + 1))
            return error_set(err, ERR_CORRUPT, "the outbox of '%s' is damaged", receiver);
    *key = slice_text(arena_printf(arena, "%s/%" PRId64, receiver, last + 1));
    TRY_ALLOC(key->data);
    return OK;
}

enum err outbox_append(struct kv *txn, const char *receiver, const struct message *message,
                       struct error *err)
{
    ARENA(arena);
    json_auto_t *object =
        json_pack("{sssIss%}", "id", message->id, "time", (json_int_t)message->time_us, "body",
                  (const char *)message->body.data, message->body.size);
    struct slice key;
    struct slice value;

    TRY_ALLOC(object);
    TRY(next_key(&key, &arena, txn, receiver, err));
    TRY(json_canonical(&value, &arena, object, err));
    return kv_put(txn, KV_OUTBOX, key, value, err);
}

enum err outbox_oldest(struct message *message, struct arena *arena, struct kv *kv,
                       const char *receiver, struct error *err)
{
    kv_entry_list oldest = {0};
    json_t *object;

    *message = (struct message){0};
    TRY(read_end(&oldest, arena, kv, receiver, false, err));
    if (oldest.count == 0)
        return OK;
    TRY(json_read(&object, arena, oldest.items[0].value, err));
    *message = (struct message){.key = oldest.items[0].key,
                                .id = json_text_at(object, "id"),
                                .time_us = json_int_at(object, "time", 0),
                                .body = slice_text(json_text_at(object, "body"))};
    if (!message->id || !message->body.data)
        return error_set(err, ERR_CORRUPT, "the outbox of '%s' is damaged", receiver);
    return OK;
}
