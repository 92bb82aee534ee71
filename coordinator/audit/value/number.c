#include "coordinator/audit/value/number.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef __int128 wide;
typedef unsigned __int128 unsigned_wide;

enum { MOST_DIGITS = 38 };
static const unsigned_wide WIDE_MAX = ~(unsigned_wide)0 >> 1;

static unsigned_wide magnitude(wide value)
{
    return value < 0 ? -(unsigned_wide)value : (unsigned_wide)value;
}

static unsigned_wide common_divisor(unsigned_wide a, unsigned_wide b)
{
    while (b != 0) {
        unsigned_wide rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static double as_double(struct number a)
{
    if (a.form == NUMBER_EXACT)
        return (double)((long double)a.numerator / (long double)a.denominator);
    return a.approximate;
}

struct number number_of(int64_t integer)
{
    return (struct number){.form = NUMBER_EXACT, .numerator = integer, .denominator = 1};
}

struct number number_approximate(double value)
{
    return (struct number){.form = NUMBER_APPROXIMATE, .approximate = value};
}

struct number number_ratio(wide numerator, wide denominator)
{
    if (denominator == 0)
        return (struct number){0};
    if (magnitude(numerator) > WIDE_MAX || magnitude(denominator) > WIDE_MAX)
        return number_approximate((double)numerator / (double)denominator);

    wide divisor =
        denominator == 1 ? 1 : (wide)common_divisor(magnitude(numerator), magnitude(denominator));
    if (denominator < 0)
        divisor = -divisor;
    return (struct number){.form = NUMBER_EXACT,
                           .numerator = numerator / divisor,
                           .denominator = denominator / divisor};
}

static bool is_decimal(const char *text)
{
    static const char digits[] = "0123456789";
    size_t count = strspn(text, digits);

    text += count;
    if (*text == '.') {
        size_t fraction = strspn(text + 1, digits);
        count += fraction;
        text += fraction + 1;
    }
    if (count == 0 || tolower((unsigned char)*text) != 'e')
        return count > 0 && *text == '\0';
    text += text[1] == '+' || text[1] == '-' ? 2 : 1;
    return *text != '\0' && text[strspn(text, digits)] == '\0';
}

/* False if it does not fit. */
static bool parse_exact(struct number *number, const char *text, bool negative)
{
    wide numerator = 0;
    wide denominator = 1;
    long exponent = 0;
    bool in_fraction = false;

    for (; *text && tolower((unsigned char)*text) != 'e'; text++) {
        if (*text == '.') {
            in_fraction = true;
            continue;
        }
        if (__builtin_mul_overflow(numerator, 10, &numerator) ||
            __builtin_add_overflow(numerator, *text - '0', &numerator))
            return false;
        exponent -= in_fraction;
    }
    if (*text && __builtin_add_overflow(exponent, strtol(text + 1, NULL, 10), &exponent))
        return false;
    if (exponent < -MOST_DIGITS || exponent > MOST_DIGITS)
        return false;
    wide *scaled = exponent < 0 ? &denominator : &numerator;
    for (long i = labs(exponent); i > 0; i--)
        if (__builtin_mul_overflow(*scaled, 10, scaled))
            return false;
    *number = number_ratio(negative ? -numerator : numerator, denominator);
    return true;
}

bool number_parse(struct number *number, const char *text)
{
    const char *bare = text + (*text == '-' || *text == '+');
    bool special = strcasecmp(bare, "nan") == 0 || strcasecmp(bare, "inf") == 0 ||
                   strcasecmp(bare, "infinity") == 0;

    if (!special && !is_decimal(bare))
        return false;
    if (special || !parse_exact(number, bare, *text == '-'))
        *number = number_approximate(strtod(text, NULL));
    return true;
}

static bool both_exact(struct number a, struct number b)
{
    return a.form == NUMBER_EXACT && b.form == NUMBER_EXACT;
}

struct number number_add(struct number a, struct number b)
{
    if (number_is_null(a) || number_is_null(b))
        return (struct number){0};
    if (both_exact(a, b)) {
        wide shared = (wide)common_divisor(magnitude(a.denominator), magnitude(b.denominator));
        wide left, right, denominator;

        if (!__builtin_mul_overflow(a.numerator, b.denominator / shared, &left) &&
            !__builtin_mul_overflow(b.numerator, a.denominator / shared, &right) &&
            !__builtin_mul_overflow(a.denominator, b.denominator / shared, &denominator) &&
            !__builtin_add_overflow(left, right, &left))
            return number_ratio(left, denominator);
    }
    return number_approximate(as_double(a) + as_double(b));
}

struct number number_multiply(struct number a, struct number b)
{
    wide numerator, denominator;

    if (number_is_null(a) || number_is_null(b))
        return (struct number){0};
    if (both_exact(a, b) && !__builtin_mul_overflow(a.numerator, b.numerator, &numerator) &&
        !__builtin_mul_overflow(a.denominator, b.denominator, &denominator))
        return number_ratio(numerator, denominator);
    return number_approximate(as_double(a) * as_double(b));
}

struct number number_subtract(struct number a, struct number b)
{
    return number_add(a, number_multiply(b, number_of(-1)));
}

struct number number_divide(struct number a, struct number b)
{
    if (b.form == NUMBER_EXACT)
        return number_multiply(a, number_ratio(b.denominator, b.numerator));
    if (number_is_null(a) || number_is_null(b) || b.approximate == 0)
        return (struct number){0};
    return number_approximate(as_double(a) / b.approximate);
}

struct number number_magnitude(struct number a)
{
    return as_double(a) < 0 ? number_multiply(a, number_of(-1)) : a;
}

bool number_is_null(struct number a)
{
    return a.form == NUMBER_NULL;
}

bool number_is_nan(struct number a)
{
    return a.form == NUMBER_APPROXIMATE && isnan(a.approximate);
}

/* Compares a/b with c/d by their continued fractions, since the cross products may not fit. */
static int compare_fractions(unsigned_wide a, unsigned_wide b, unsigned_wide c, unsigned_wide d)
{
    if (a / b != c / d)
        return a / b < c / d ? -1 : 1;
    if (a % b == 0 || c % d == 0)
        return (a % b != 0) - (c % d != 0);
    return compare_fractions(d, c % d, b, a % b);
}

int number_compare(struct number a, struct number b)
{
    if (!both_exact(a, b))
        return (as_double(a) > as_double(b)) - (as_double(a) < as_double(b));
    if (a.denominator == b.denominator || (a.numerator < 0) != (b.numerator < 0))
        return (a.numerator > b.numerator) - (a.numerator < b.numerator);

    int order = compare_fractions(magnitude(a.numerator), magnitude(a.denominator),
                                  magnitude(b.numerator), magnitude(b.denominator));
    return a.numerator < 0 ? -order : order;
}

int64_t number_count(struct number a)
{
    return a.form == NUMBER_EXACT ? (int64_t)(a.numerator / a.denominator) : 0;
}

static char *write_digits(char *out, unsigned_wide value)
{
    if (value >= 10)
        out = write_digits(out, value / 10);
    *out = (char)('0' + (int)(value % 10));
    return out + 1;
}

/* False if the fraction is no decimal of MOST_DIGITS places. */
static bool format_decimal(char *out, struct number a)
{
    unsigned_wide denominator = magnitude(a.denominator);
    unsigned_wide power = 1;
    int places = 0;

    for (; power % denominator != 0; power *= 10)
        if (++places > MOST_DIGITS)
            return false;
    if (a.numerator < 0)
        *out++ = '-';
    out = write_digits(out, magnitude(a.numerator) / denominator);
    if (places > 0) {
        /* The leading 1 keeps the fraction's zeros, and the point then takes its place. */
        write_digits(out, power + (magnitude(a.numerator) % denominator * (power / denominator)));
        *out = '.';
    }
    return true;
}

struct number_text number_format(struct number a)
{
    struct number_text out = {0};

    if (number_is_null(a) || number_is_nan(a))
        return number_is_null(a) ? (struct number_text){"NULL"} : (struct number_text){"NaN"};
    if (a.form == NUMBER_EXACT && format_decimal(out.text, a))
        return out;
    for (int digits = a.form == NUMBER_EXACT ? 12 : 15; digits <= 17; digits++) {
        snprintf(out.text, sizeof out.text, "%.*g", digits, as_double(a));
        if (a.form == NUMBER_EXACT || strtod(out.text, NULL) == a.approximate)
            break;
    }
    return out;
}
