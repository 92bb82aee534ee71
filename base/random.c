#include "base/random.h"

#include <sodium.h>

void random_bytes(void *bytes, size_t size)
{
    randombytes_buf(bytes, size);
}

struct uuid random_uuid(void)
{
    static const size_t groups[] = {4, 2, 2, 2, 6};
    struct uuid uuid;
    uint8_t bytes[16];

    random_bytes(bytes, sizeof bytes);
    bytes[6] = (bytes[6] & 0x0F) | 0x40;
    bytes[8] = (bytes[8] & 0x3F) | 0x80;
    for (size_t group = 0, done = 0; group < COUNT_OF(groups); done += groups[group++]) {
        char *at = uuid.text + (2 * done) + group;
        sodium_bin2hex(at, (2 * groups[group]) + 1, bytes + done, groups[group]);
        if (group > 0)
            at[-1] = '-';
    }
    return uuid;
}

int64_t random_id(void)
{
    uint64_t bits;

    random_bytes(&bits, sizeof bits);
    return (int64_t)(bits % INT64_MAX) + 1;
}
