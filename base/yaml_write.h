/* Values as YAML on one line, quoted only where they must be. */
#pragma once

#include "base/json.h"

void yaml_add_text(struct buf *out, const char *text, bool in_brackets);
/* In flow style. A number with a fraction must be given as text, which keeps it exact. */
void yaml_add_value(struct buf *out, json_t *value);
