#include "storage/iceberg/metadata/split.h"

struct scanner {
    const uint8_t *at, *end;
};

static bool is_space(uint8_t c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static void skip_space(struct scanner *scanner)
{
    while (scanner->at < scanner->end && is_space(*scanner->at))
        scanner->at++;
}

static bool take(struct scanner *scanner, char wanted)
{
    skip_space(scanner);
    if (scanner->at == scanner->end || *scanner->at != (uint8_t)wanted)
        return false;
    scanner->at++;
    return true;
}

/* From an opening quote to its closing one, or to the last byte. */
static void skip_string(struct scanner *scanner)
{
    while (scanner->at + 1 < scanner->end && *++scanner->at != '"')
        if (*scanner->at == '\\' && scanner->at + 1 < scanner->end)
            scanner->at++;
}

/* Up to the punctuation or space that ends a value. */
static bool take_value(struct slice *value, struct scanner *scanner)
{
    size_t depth = 0;

    skip_space(scanner);
    value->data = scanner->at;
    for (; scanner->at < scanner->end; scanner->at++) {
        uint8_t c = *scanner->at;
        bool closes = c == '}' || c == ']';

        if (depth == 0 && (closes || c == ',' || c == ':' || is_space(c)))
            break;
        if (c == '"')
            skip_string(scanner);
        else if (c == '{' || c == '[')
            depth++;
        else if (closes)
            depth--;
    }
    value->size = (size_t)(scanner->at - value->data);
    return value->size > 0;
}

static bool take_part(struct json_part *part, struct scanner *scanner, char opening)
{
    if (opening == '{' && !(take_value(&part->key, scanner) && take(scanner, ':')))
        return false;
    return take_value(&part->value, scanner);
}

static enum err malformed(char opening, struct error *err)
{
    return error_set(err, ERR_INVALID, "expected one whole JSON %s",
                     opening == '{' ? "object" : "array");
}

enum err json_split(json_part_list *parts, struct arena *arena, struct slice text, char opening,
                    struct error *err)
{
    struct scanner scanner = {text.data, text.data + text.size};

    *parts = (json_part_list){0};
    if (!take(&scanner, opening))
        return malformed(opening, err);
    while (!take(&scanner, opening == '{' ? '}' : ']')) {
        struct json_part part = {0};
        if ((parts->count && !take(&scanner, ',')) || !take_part(&part, &scanner, opening))
            return malformed(opening, err);
        TRY_ALLOC(VEC_PUSH(arena, parts, part));
    }
    skip_space(&scanner);
    return scanner.at == scanner.end ? OK : malformed(opening, err);
}
