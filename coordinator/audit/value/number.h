/* Numbers that are never rounded before they are compared.
 *
 * A number is a fraction of 128-bit integers, which holds every Iceberg decimal and every average
 * of counts. What does not fit, and NaN and the infinities, is approximate. NULL spreads as in SQL.
 */
#pragma once

#include "base/macros.h"

enum number_form { NUMBER_NULL, NUMBER_EXACT, NUMBER_APPROXIMATE };

/* Zero is NULL. */
struct number {
    enum number_form form;
    double approximate;
    __int128 numerator, denominator; /* in lowest terms, the denominator positive */
};

struct number number_of(int64_t integer);
/* NULL if `denominator` is zero. */
struct number number_ratio(__int128 numerator, __int128 denominator);
struct number number_approximate(double value);
/* A decimal with an optional sign and exponent, `nan` or `inf`, and nothing else. */
bool number_parse(struct number *number, const char *text) MUST_CHECK;

struct number number_add(struct number a, struct number b);
struct number number_subtract(struct number a, struct number b);
struct number number_multiply(struct number a, struct number b);
/* NULL if `b` is zero. */
struct number number_divide(struct number a, struct number b);
struct number number_magnitude(struct number a);

bool number_is_null(struct number a);
bool number_is_nan(struct number a);
/* Of two numbers that are neither NULL nor NaN: negative, zero or positive. */
int number_compare(struct number a, struct number b);
/* A count; 0 for NULL. */
int64_t number_count(struct number a);

enum comparison {
    COMPARE_LESS,
    COMPARE_AT_MOST,
    COMPARE_EQUAL,
    COMPARE_UNEQUAL,
    COMPARE_AT_LEAST,
    COMPARE_MORE
};

/* Reads an operator at the start of `text` and gives its length, or 0. */
size_t comparison_parse(enum comparison *comparison, const char *text);
const char *comparison_text(enum comparison comparison);
/* The operator for swapped operands. */
enum comparison comparison_mirrored(enum comparison comparison);
enum comparison comparison_negated(enum comparison comparison);
/* False if either is NULL or NaN. */
bool comparison_holds(struct number a, enum comparison comparison, struct number b);

struct number_text {
    char text[96];
};

/* Every digit of a decimal, so that number_parse() gives it back; 12 digits of any other fraction.
 */
struct number_text number_format(struct number a);
