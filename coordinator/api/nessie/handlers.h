/* The handlers of Nessie's REST API, version 2. */
#pragma once

#include "coordinator/api/http/http.h"

enum err nessie_get_config(struct request *request, struct error *err);
enum err nessie_get_repository_config(struct request *request, struct error *err);
enum err nessie_update_repository_config(struct request *request, struct error *err);

enum err nessie_list_refs(struct request *request, struct error *err);
enum err nessie_get_ref(struct request *request, struct error *err);
enum err nessie_create_ref(struct request *request, struct error *err);
enum err nessie_assign_ref(struct request *request, struct error *err);
enum err nessie_delete_ref(struct request *request, struct error *err);

enum err nessie_get_log(struct request *request, struct error *err);
enum err nessie_get_recent_changes(struct request *request, struct error *err);
enum err nessie_list_entries(struct request *request, struct error *err);
enum err nessie_get_diff(struct request *request, struct error *err);
enum err nessie_get_content(struct request *request, struct error *err);
enum err nessie_get_contents_by_query(struct request *request, struct error *err);
enum err nessie_get_contents_by_body(struct request *request, struct error *err);

enum err nessie_commit(struct request *request, struct error *err);
enum err nessie_merge(struct request *request, struct error *err);
enum err nessie_transplant(struct request *request, struct error *err);
