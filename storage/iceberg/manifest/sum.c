#include "storage/iceberg/manifest/sum.h"

#include <endian.h>
#include <sodium.h>

void set_sum_add_member(struct set_sum *sum, const struct oid *member)
{
    static const uint8_t nonce[crypto_stream_chacha20_NONCEBYTES];
    uint16_t stream[SET_SUM_LANES];

    crypto_stream_chacha20((uint8_t *)stream, sizeof stream, nonce, member->bytes);
    for (size_t i = 0; i < SET_SUM_LANES; i++)
        sum->lanes[i] += le16toh(stream[i]);
}

void set_sum_add(struct set_sum *restrict sum, const struct set_sum *restrict more)
{
    for (size_t i = 0; i < SET_SUM_LANES; i++)
        sum->lanes[i] += more->lanes[i];
}

struct oid set_sum_digest(const struct set_sum *sum)
{
    uint16_t lanes[SET_SUM_LANES];

    for (size_t i = 0; i < SET_SUM_LANES; i++)
        lanes[i] = htole16(sum->lanes[i]);
    return oid_of(slice_of(lanes, sizeof lanes));
}
