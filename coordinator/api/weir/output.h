/* What the handlers of /weir/v1 share in writing a reply. Each gives a new reference. */
#pragma once

#include "coordinator/gate/gate.h"

/* {commit, committed}: the branch's head, and whether this request made it. */
json_t *output_commit(const struct verdict *verdict);
/* The written forms of names (base/name.h). */
json_t *output_tables(struct arena *arena, const text_list *names);
