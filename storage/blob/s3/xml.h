/* As much XML as S3's listings and errors need: elements by name, with no attributes on them.
 * Private to storage/blob/. */
#pragma once

#include "base/buf.h"

/* The inside of the next `<name>` in `*rest`, which moves past it; absent if there is none. */
struct slice xml_next(struct slice *rest, const char *name);
/* The text of the first `<name>`, with its entities replaced; "" if there is none. */
enum err xml_text(const char **text, struct arena *arena, struct slice xml, const char *name,
                  struct error *err) MUST_CHECK;
