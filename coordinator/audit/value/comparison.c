#include "coordinator/audit/value/number.h"

#include <string.h>

/* Longer spellings stand before those that begin them, and the usual one of each comes first. */
static const struct {
    const char *text;
    enum comparison comparison;
} operators[] = {
    {"!=", COMPARE_UNEQUAL},  {"<>", COMPARE_UNEQUAL}, {"<=", COMPARE_AT_MOST},
    {">=", COMPARE_AT_LEAST}, {"<", COMPARE_LESS},     {">", COMPARE_MORE},
    {"=", COMPARE_EQUAL},
};

size_t comparison_parse(enum comparison *comparison, const char *text)
{
    size_t doubled = strncmp(text, "==", 2) == 0;

    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        size_t size = strlen(operators[i].text);

        if (strncmp(text, operators[i].text, size) == 0) {
            *comparison = operators[i].comparison;
            return size + doubled;
        }
    }
    return 0;
}

const char *comparison_text(enum comparison comparison)
{
    size_t i = 0;

    while (i + 1 < COUNT_OF(operators) && operators[i].comparison != comparison)
        i++;
    return operators[i].text;
}

enum comparison comparison_mirrored(enum comparison comparison)
{
    bool symmetric = comparison == COMPARE_EQUAL || comparison == COMPARE_UNEQUAL;

    return symmetric ? comparison : (enum comparison)(COMPARE_MORE - comparison);
}

enum comparison comparison_negated(enum comparison comparison)
{
    static const enum comparison negations[] = {
        [COMPARE_LESS] = COMPARE_AT_LEAST, [COMPARE_AT_MOST] = COMPARE_MORE,
        [COMPARE_EQUAL] = COMPARE_UNEQUAL, [COMPARE_UNEQUAL] = COMPARE_EQUAL,
        [COMPARE_AT_LEAST] = COMPARE_LESS, [COMPARE_MORE] = COMPARE_AT_MOST,
    };

    return negations[comparison];
}

bool comparison_holds(struct number a, enum comparison comparison, struct number b)
{
    if (number_is_null(a) || number_is_null(b) || number_is_nan(a) || number_is_nan(b))
        return false;

    int order = number_compare(a, b);
    if (order == 0)
        return comparison == COMPARE_AT_MOST || comparison == COMPARE_EQUAL ||
               comparison == COMPARE_AT_LEAST;
    if (order < 0)
        return comparison == COMPARE_LESS || comparison == COMPARE_AT_MOST ||
               comparison == COMPARE_UNEQUAL;
    return comparison == COMPARE_MORE || comparison == COMPARE_AT_LEAST ||
           comparison == COMPARE_UNEQUAL;
}
