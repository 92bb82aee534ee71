#include "base/text.h"
#include "coordinator/api/nessie/cel/node.h"
#include "coordinator/api/nessie/cel/scan.h"

struct parser {
    struct scanner scanner;
    const char *const *fields;
    int depth;
};

struct symbol {
    const char *spelling;
    enum cel_operator operation;
    int rank; /* an infix operator binds tighter the higher it is; a function's count of operands */
};

enum { TIGHTEST = 3 };

static const struct symbol infixes[] = {
    {"||", CEL_OR, 1},       {"&&", CEL_AND, 2},     {"==", CEL_EQUAL, 3},
    {"!=", CEL_UNEQUAL, 3},  {"<=", CEL_AT_MOST, 3}, {"<", CEL_LESS, 3},
    {">=", CEL_AT_LEAST, 3}, {">", CEL_GREATER, 3},  {"in", CEL_IN, 3},
};

static const struct symbol functions[] = {
    {"size", CEL_SIZE, 1},
    {"timestamp", CEL_TIMESTAMP, 1},
    {"startsWith", CEL_STARTS_WITH, 2},
    {"endsWith", CEL_ENDS_WITH, 2},
    {"contains", CEL_CONTAINS, 2},
};

static enum err parse_expression(const struct cel **node, struct parser *parser, struct error *err);

static enum err make(const struct cel **node, struct parser *parser, struct cel value,
                     struct error *err)
{
    struct cel *made = arena_new(parser->scanner.arena, struct cel);

    TRY_ALLOC(made);
    *made = value;
    *node = made;
    return OK;
}

static enum err select_name(const struct cel **node, struct parser *parser, const char *name,
                            struct error *err)
{
    json_t *literal = json_adopt(parser->scanner.arena, json_string(name));
    const struct cel *key;

    TRY_ALLOC(literal);
    TRY(make(&key, parser, (struct cel){.operation = CEL_LITERAL, .literal = literal}, err));
    return make(node, parser, (struct cel){CEL_SELECT, name, *node, key, NULL}, err);
}

/* After the opening parenthesis. `*node` is the receiver of a method, or NULL. */
static enum err parse_call(const struct cel **node, struct parser *parser, const char *name,
                           struct error *err)
{
    const struct symbol *function = functions;
    const struct cel *left = *node, *right = NULL;

    while (function < functions + COUNT_OF(functions) && !text_equal(function->spelling, name))
        function++;
    if (function == functions + COUNT_OF(functions) || (!left && function->rank == 2))
        return error_set(err, ERR_INVALID,
                         "%s() is not supported; these are: size(x), timestamp(x), "
                         "x.startsWith(y), x.endsWith(y) and x.contains(y)",
                         name);
    if (!left)
        TRY(parse_expression(&left, parser, err));
    if (function->rank == 2)
        TRY(parse_expression(&right, parser, err));
    TRY(scan_expect(&parser->scanner, ")", err));
    return make(node, parser,
                (struct cel){function->operation, function->spelling, left, right, NULL}, err);
}

static enum err refuse_field(const struct parser *parser, const char *path, struct error *err)
{
    BUF(known);

    for (const char *const *field = parser->fields; *field; field++)
        buf_printf(&known, "%s%s", field == parser->fields ? "" : ", ", *field);
    return error_set(err, ERR_INVALID, "'%s' is not supported; these fields are: %s", path,
                     buf_text(&known));
}

static bool is_field(const struct parser *parser, const char *path)
{
    for (const char *const *field = parser->fields; *field; field++) {
        if (text_equal(*field, path))
            return true;
    }
    return false;
}

/* A misspelled field is refused now: read as null, it would silently match nothing. */
static enum err parse_field(const struct cel **node, struct parser *parser, const char *variable,
                            struct error *err)
{
    const char *member, *path;

    TRY(make(node, parser, (struct cel){.operation = CEL_SCOPE}, err));
    TRY(select_name(node, parser, variable, err));
    if (is_field(parser, variable))
        return OK;
    if (!scan_take(&parser->scanner, "."))
        return refuse_field(parser, variable, err);
    TRY(scan_word(&member, &parser->scanner, err));
    path = arena_printf(parser->scanner.arena, "%s.%s", variable, member);
    TRY_ALLOC(path);
    return is_field(parser, path) ? select_name(node, parser, member, err)
                                  : refuse_field(parser, path, err);
}

static enum err parse_primary(const struct cel **node, struct parser *parser, struct error *err)
{
    json_t *literal;
    const char *word;

    *node = NULL;
    if (scan_take(&parser->scanner, "(")) {
        TRY(parse_expression(node, parser, err));
        return scan_expect(&parser->scanner, ")", err);
    }
    TRY(scan_literal(&literal, &parser->scanner, err));
    if (literal)
        return make(node, parser, (struct cel){.operation = CEL_LITERAL, .literal = literal}, err);
    TRY(scan_word(&word, &parser->scanner, err));
    return (scan_take(&parser->scanner, "(") ? parse_call : parse_field)(node, parser, word, err);
}

static enum err parse_member(const struct cel **node, struct parser *parser, struct error *err)
{
    const char *word;

    TRY(scan_word(&word, &parser->scanner, err));
    return (scan_take(&parser->scanner, "(") ? parse_call : select_name)(node, parser, word, err);
}

static enum err parse_index(const struct cel **node, struct parser *parser, struct error *err)
{
    const struct cel *index;

    TRY(parse_expression(&index, parser, err));
    TRY(scan_expect(&parser->scanner, "]", err));
    return make(node, parser, (struct cel){CEL_SELECT, "[]", *node, index, NULL}, err);
}

static enum err parse_operand(const struct cel **node, struct parser *parser, struct error *err)
{
    size_t negations = 0;

    while (scan_take(&parser->scanner, "!"))
        negations++;
    TRY(parse_primary(node, parser, err));
    for (;;) {
        if (scan_take(&parser->scanner, "."))
            TRY(parse_member(node, parser, err));
        else if (scan_take(&parser->scanner, "["))
            TRY(parse_index(node, parser, err));
        else
            break;
    }
    return negations % 2 ? make(node, parser, (struct cel){CEL_NOT, "!", *node, NULL, NULL}, err)
                         : OK;
}

static const struct symbol *take_infix(struct parser *parser, int rank)
{
    for (const struct symbol *infix = infixes; infix < infixes + COUNT_OF(infixes); infix++) {
        if (infix->rank == rank && scan_take(&parser->scanner, infix->spelling))
            return infix;
    }
    return NULL;
}

static enum err parse_rank(const struct cel **node, struct parser *parser, int rank,
                           struct error *err)
{
    const struct cel *right;

    if (rank > TIGHTEST)
        return parse_operand(node, parser, err);
    TRY(parse_rank(node, parser, rank + 1, err));
    for (const struct symbol *infix; (infix = take_infix(parser, rank));) {
        TRY(parse_rank(&right, parser, rank + 1, err));
        TRY(make(node, parser, (struct cel){infix->operation, infix->spelling, *node, right, NULL},
                 err));
    }
    return OK;
}

static enum err parse_expression(const struct cel **node, struct parser *parser, struct error *err)
{
    if (++parser->depth > CEL_MAX_DEPTH)
        return error_set(err, ERR_INVALID, "it nests more than %d deep", CEL_MAX_DEPTH);
    TRY(parse_rank(node, parser, 1, err));
    parser->depth--;
    return OK;
}

enum err cel_parse(const struct cel **filter, struct arena *arena, const char *text,
                   const char *const *fields, struct error *err)
{
    struct parser parser = {.scanner = {arena, text, text}, .fields = fields};

    if (strlen(text) > CEL_MAX_BYTES)
        return error_set(err, ERR_INVALID, "a filter may have at most %d bytes", CEL_MAX_BYTES);
    if (parse_expression(filter, &parser, err) != OK || scan_expect_end(&parser.scanner, err) != OK)
        return error_wrap(err, "cannot use the filter \"%s\"", text);
    return OK;
}
