/* Clean-up. */
#include "coordinator/gc/gc.h"
#include "base/clock.h"
#include "coordinator/api/weir/handlers.h"
#include "coordinator/api/weir/input.h"

enum { MOST_WAIT_MS = 5000 };

enum err weir_get_gc(struct request *request, struct error *err)
{
    int64_t wait_ms = 0;
    json_t *run;

    TRY(request_query_int(&wait_ms, request, "wait_ms", 0, MOST_WAIT_MS, err));
    TRY(gc_show(&run, request->arena, request->services->gc, &request->caller,
                wait_ms * MILLISECOND_US, err));
    return reply_json(request, 200, json_incref(run), err);
}

enum err weir_start_gc(struct request *request, struct error *err)
{
    int64_t wait_ms = 0;
    bool apply = false;
    json_t *body;

    /* Read here too, so that a bad value starts nothing. */
    TRY(request_query_int(&wait_ms, request, "wait_ms", 0, MOST_WAIT_MS, err));
    TRY(input_body(&body, request, err, "apply"));
    TRY(json_get_bool(&apply, body, "apply", JSON_OPTIONAL, err));
    TRY(gc_start(request->services->gc, &request->caller, apply, err));
    return weir_get_gc(request, err);
}

enum err weir_adopt_folder(struct request *request, struct error *err)
{
    const char *table, *folder;
    json_t *body;

    TRY(input_body(&body, request, err, "table"));
    TRY(input_table_member(&table, request, body, "table", err));
    TRY(gc_adopt(&folder, request->arena, request->services->gc, &request->caller, table, err));
    return reply_json(request, 200, json_pack("{so}", "folder", json_text(folder)), err);
}
