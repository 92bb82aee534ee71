/* The tokens of a filter. Each call first passes over white space. Private to cel/. */
#pragma once

#include "base/json.h"

struct scanner {
    struct arena *arena;
    const char *text, *at;
};

/* Takes the symbol or whole word if it comes next. */
bool scan_take(struct scanner *scanner, const char *token);
enum err scan_expect(struct scanner *scanner, const char *token, struct error *err) MUST_CHECK;
enum err scan_expect_end(struct scanner *scanner, struct error *err) MUST_CHECK;
enum err scan_word(const char **word, struct scanner *scanner, struct error *err) MUST_CHECK;
/* A string, integer, boolean or null, or a list of those; NULL if something else comes next. */
enum err scan_literal(json_t **literal, struct scanner *scanner, struct error *err) MUST_CHECK;
