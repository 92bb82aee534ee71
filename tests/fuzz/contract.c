/* Contract files, applied to a catalog with the one table `n.t`. */
#include "tests/fuzz/targets.h"

#include "base/name.h"
#include "coordinator/audit/contract.h"
#include "coordinator/catalog/tables.h"
#include "coordinator/server/services.h"

#include <stdlib.h>

static const char TABLE[] =
    "{\"schema\": {\"type\": \"struct\", \"fields\": ["
    "{\"id\": 1, \"name\": \"id\", \"required\": false, \"type\": \"long\"},"
    "{\"id\": 2, \"name\": \"at\", \"required\": false, \"type\": \"timestamp\"},"
    "{\"id\": 3, \"name\": \"s\", \"required\": false, \"type\": \"string\"}]}}";

static struct arena lasting;
static struct config config;
static struct services services;
static change_list with_table;

static void close_catalog(void)
{
    services_close(&services);
    arena_free(&lasting);
}

static enum err open_catalog(struct error *err)
{
    const char *yaml =
        arena_printf(&lasting, "warehouses: [{name: w, location: %s/w}]", fuzz_folder());
    struct draft *draft;
    json_t *request;

    /* Without an engine, checks that hold SQL are refused, and no run waits for a child. */
    setenv("PATH", fuzz_folder(), 1);
    TRY(config_parse(&config, &lasting, fuzz_folder(), slice_text(yaml), err));
    TRY(repo_create(&services.repo, fuzz_folder(), err));
    repo_close(services.repo);
    TRY(services_open(&services, &config, err));
    TRY(draft_open(&draft, &lasting, services.repo, &(struct commit){0}, err));
    TRY(content_put(draft, "n", &(struct content){.type = CONTENT_NAMESPACE}, err));
    TRY(json_read(&request, &lasting, slice_text(TABLE), err));
    TRY(table_create(&(struct table_target){services.catalog, draft, config.warehouses.items,
                                            "n" NAME_SEPARATOR "t"},
                     request, err));
    return draft_changes(&with_table, draft, err);
}

enum err fuzz_contract(struct arena *arena, struct slice input, struct error *err)
{
    struct draft *draft;
    text_list tables = {0};
    BUF(shown);

    if (!services.repo && (open_catalog(err) != OK || atexit(close_catalog) != 0))
        abort();
    TRY(draft_open(&draft, arena, services.repo, &(struct commit){0}, err));
    VEC_EACH(change, &with_table)
        TRY(draft_put(draft, change->key, change->after, err));
    TRY(contract_apply(&tables, services.auditor, draft, "contract.yaml", input, err));
    return contract_show(&shown, draft, NULL, err);
}
