#include "vcs/record.h"

enum { VARINT_MAX_BYTES = 10, VARINT_MORE = 0x80 };

static size_t varint_encode(uint8_t *bytes, uint64_t number)
{
    size_t size = 0;

    for (; number >= VARINT_MORE; number >>= 7)
        bytes[size++] = (uint8_t)(number | VARINT_MORE);
    bytes[size++] = (uint8_t)number;
    return size;
}

void varint_add(struct buf *out, uint64_t number)
{
    uint8_t bytes[VARINT_MAX_BYTES];

    buf_add(out, bytes, varint_encode(bytes, number));
}

static bool take_long_varint(uint64_t *number, struct slice *bytes)
{
    *number = 0;
    for (size_t at = 0; at < bytes->size && at < VARINT_MAX_BYTES; at++) {
        uint8_t byte = bytes->data[at];

        *number |= (uint64_t)(byte & ~VARINT_MORE) << (7 * at);
        if (byte & VARINT_MORE)
            continue;
        *bytes = slice_of(bytes->data + at + 1, bytes->size - at - 1);
        bool padded = at > 0 && byte == 0;
        bool overflows = at == VARINT_MAX_BYTES - 1 && byte > 1;
        return !padded && !overflows;
    }
    return false;
}

/* Nearly all tags and sizes have one byte. */
static inline bool take_varint(uint64_t *number, struct slice *bytes)
{
    if (bytes->size == 0 || bytes->data[0] >= VARINT_MORE)
        return take_long_varint(number, bytes);
    *number = bytes->data[0];
    *bytes = slice_of(bytes->data + 1, bytes->size - 1);
    return true;
}

bool varint_take(uint64_t *number, struct slice *bytes)
{
    return take_varint(number, bytes);
}

void record_add_header(struct buf *out, unsigned tag, size_t size)
{
    uint8_t header[2 * VARINT_MAX_BYTES];
    size_t used = varint_encode(header, tag);

    buf_add(out, header, used + varint_encode(header + used, size));
}

void record_add(struct buf *out, unsigned tag, struct slice bytes)
{
    if (!bytes.data)
        return;
    record_add_header(out, tag, bytes.size);
    buf_add(out, bytes.data, bytes.size);
}

void record_add_text(struct buf *out, unsigned tag, const char *text)
{
    record_add(out, tag, slice_text(text));
}

void record_add_oid(struct buf *out, unsigned tag, const struct oid *id)
{
    if (!oid_is_zero(id))
        record_add(out, tag, slice_of(id->bytes, OID_SIZE));
}

void record_add_uint(struct buf *out, unsigned tag, uint64_t number)
{
    uint8_t bytes[VARINT_MAX_BYTES];

    if (number != 0)
        record_add(out, tag, slice_of(bytes, varint_encode(bytes, number)));
}

void record_add_int(struct buf *out, unsigned tag, int64_t number)
{
    uint64_t doubled = (uint64_t)number << 1;

    record_add_uint(out, tag, number < 0 ? ~doubled : doubled);
}

bool record_require(struct record *record, bool condition)
{
    if (!condition && record->failure == OK)
        record->failure = ERR_CORRUPT;
    return condition;
}

/* Takes the next field unless its tag is above `most`. */
static inline bool take_field(struct slice *field, struct record *record, uint64_t most)
{
    struct slice rest = record->rest;
    uint64_t tag = 0;
    uint64_t size = 0;

    if (rest.size == 0 || record->failure != OK)
        return false;
    bool framed = take_varint(&tag, &rest) && take_varint(&size, &rest) && size <= rest.size;
    if (!record_require(record, framed && tag > 0 && tag >= record->last_tag) || tag > most)
        return false;
    *field = slice_of(rest.data, size);
    record->rest = slice_of(rest.data + size, rest.size - size);
    record->last_tag = tag;
    return true;
}

struct slice record_get(struct record *record, unsigned tag)
{
    struct slice field;

    while (take_field(&field, record, tag))
        if (record->last_tag == tag)
            return field;
    return (struct slice){0};
}

const char *record_get_text(struct record *record, unsigned tag, struct arena *arena)
{
    struct slice field = record_get(record, tag);

    if (!field.data || !record_require(record, !memchr(field.data, 0, field.size)))
        return NULL;
    const char *text = arena_copy(arena, field.data, field.size);
    if (!text)
        record->failure = ERR_MEMORY;
    return text;
}

struct oid record_get_oid(struct record *record, unsigned tag)
{
    struct slice field = record_get(record, tag);
    struct oid id = {0};

    if (field.data && record_require(record, field.size == OID_SIZE)) {
        memcpy(id.bytes, field.data, OID_SIZE);
        record_require(record, !oid_is_zero(&id));
    }
    return id;
}

uint64_t record_get_uint(struct record *record, unsigned tag)
{
    struct slice field = record_get(record, tag);
    uint64_t number = 0;

    if (!field.data)
        return 0;
    bool canonical = varint_take(&number, &field) && field.size == 0 && number != 0;
    return record_require(record, canonical) ? number : 0;
}

int64_t record_get_int(struct record *record, unsigned tag)
{
    uint64_t folded = record_get_uint(record, tag);

    return (int64_t)((folded & 1) ? ~(folded >> 1) : folded >> 1);
}

enum err record_finish(struct record *record, const char *what, struct error *err)
{
    struct slice unknown;

    while (take_field(&unknown, record, UINT64_MAX))
        continue;
    if (record->failure == ERR_MEMORY)
        return error_memory(err);
    if (record->failure != OK)
        return error_set(err, ERR_CORRUPT, "%s is malformed", what);
    return OK;
}
