/* Queries on Trino, which reads the tables itself.
 *
 * A declared table may be in no commit yet, so it is lent: while the session lasts, Weir's Iceberg
 * API serves exactly that metadata under a name that cannot be guessed (engines_find_loan()). */
#pragma once

#include "coordinator/audit/engine/internal.h"

/* engine_query() for `sql`, which names these relations. */
enum err trino_query(struct engine_result *result, struct engine_session *session,
                     const relation_list *relations, const char *sql, size_t most_rows,
                     struct error *err) MUST_CHECK;
/* Ends the session's loans. */
void trino_close(struct engine_session *session);
