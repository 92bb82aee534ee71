#include "base/clock.h"
#include "base/text.h"
#include "storage/iceberg/manifest/partition.h"

#include <inttypes.h>

enum { EPOCH_YEAR = 1970, MONTHS = 12, MAX_DECIMAL_BYTES = 16 };

/* The first `length` characters of the time that is `count` units after 1970. */
static void add_time(struct buf *out, int64_t count, int64_t unit_us, int length)
{
    int64_t time_us;

    if (__builtin_mul_overflow(count, unit_us, &time_us))
        buf_printf(out, "%" PRId64, count);
    else
        buf_printf(out, "%.*s", length, clock_format(time_us).text);
}

static void add_integer(struct buf *out, int64_t value, const struct partition_field *field)
{
    enum type_kind kind = field->result.kind;
    int64_t month = ((value % MONTHS) + MONTHS) % MONTHS;

    if (field->transform == TRANSFORM_YEAR && value < INT32_MAX)
        buf_printf(out, "%" PRId64, EPOCH_YEAR + value);
    else if (field->transform == TRANSFORM_MONTH && value > INT32_MIN)
        buf_printf(out, "%" PRId64 "-%02" PRId64, EPOCH_YEAR + ((value - month) / MONTHS),
                   month + 1);
    else if (field->transform == TRANSFORM_HOUR)
        add_time(out, value, HOUR_US, sizeof "2026-03-01T23" - 1);
    else if (kind == TYPE_DATE)
        add_time(out, value, DAY_US, sizeof "2026-03-01" - 1);
    else if (kind == TYPE_TIMESTAMP || kind == TYPE_TIMESTAMPTZ)
        add_time(out, value, 1, sizeof(struct clock_text));
    else if (kind == TYPE_BOOLEAN)
        buf_add_text(out, value ? "true" : "false");
    else
        buf_printf(out, "%" PRId64, value);
}

static void add_digits(struct buf *out, unsigned __int128 magnitude, int scale)
{
    if (magnitude >= 10 || scale > 0)
        add_digits(out, magnitude / 10, scale - 1);
    if (scale == 1)
        buf_add_char(out, '.');
    buf_add_char(out, (char)('0' + (int)(magnitude % 10)));
}

static void add_decimal(struct buf *out, struct slice bytes, int scale)
{
    bool negative = bytes.size > 0 && bytes.data[0] & 0x80;
    unsigned __int128 bits = negative ? ~(unsigned __int128)0 : 0;

    for (size_t i = 0; i < bytes.size; i++)
        bits = bits << 8 | bytes.data[i];
    if (negative)
        buf_add_char(out, '-');
    add_digits(out, negative ? -bits : bits, scale);
}

static void add_value(struct buf *out, struct slice key, enum partition_order order,
                      const struct partition_field *field)
{
    enum { MAX_SCALE = 38 };

    if (!key.data)
        buf_add_text(out, "null");
    else if (order == ORDER_INTEGER)
        add_integer(out, partition_integer(key), field);
    else if (order == ORDER_REAL)
        buf_printf(out, "%g", partition_real(key));
    else if (order == ORDER_DECIMAL && key.size <= MAX_DECIMAL_BYTES &&
             field->result.scale <= MAX_SCALE)
        add_decimal(out, key, field->result.scale);
    else if (field->result.kind == TYPE_STRING && text_is_utf8(key))
        buf_add(out, key.data, key.size);
    else
        text_add_hex(out, key);
}

void partition_add_text(struct buf *out, const struct table_file *file,
                        const struct partition_spec *spec)
{
    const char *slash = "";

    for (size_t i = 0; spec && i < spec->field_count && i < file->partition.count; i++) {
        if (spec->fields[i].transform == TRANSFORM_VOID)
            continue;
        buf_printf(out, "%s%s=", slash, spec->fields[i].name);
        add_value(out, file->partition.items[i].key, file->manifest->layout.orders.items[i],
                  &spec->fields[i]);
        slash = "/";
    }
}
