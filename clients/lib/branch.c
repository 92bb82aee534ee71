/* The calls that prepare a release: its branch and its contracts. */
#include "clients/lib/client.h"

#include "base/yaml.h"
#include "clients/lib/options.h"
#include "clients/lib/text_file.h"

static const struct option_rule branch_rules[] = {
    {.name = "from"},
    {.name = "window"},
    {.name = "expect", .kind = OPTION_LIST},
    {.name = "if_not_exists", .kind = OPTION_SWITCH},
    {0},
};

static enum err find_branch(json_t **branch, struct call *call, const char *name)
{
    struct error *err = call->err;
    const char *path = call_path(call, "/weir/v1/refs?name=", name);
    json_t *reply;

    TRY_ALLOC(path);
    TRY(call_json(&reply, call, "GET", path, NULL));
    call->answer = (struct slice){0};
    *branch = json_array_get(json_object_get(reply, "refs"), 0);
    const char *type = json_text_at(*branch, "type");
    if (!type || !json_text_at(*branch, "hash"))
        return error_set(err, ERR_NO_REF, "there is no branch '%s'", name);
    if (strcmp(type, "branch") != 0)
        return error_set(err, ERR_INVALID, "'%s' is a tag, not a branch", name);
    return OK;
}

static enum err create_branch(struct call *call, const char *name, const char *const *options)
{
    struct error *err = call->err;
    json_t *branch;

    TRY(call_require(call, name, "branch's name"));
    json_auto_t *request = json_pack("{s:s, s:s}", "name", name, "type", "branch");
    TRY_ALLOC(request);
    TRY(options_apply(request, branch_rules, options, err));
    bool may_exist = json_is_true(json_object_get(request, "if_not_exists"));
    json_object_del(request, "if_not_exists");

    enum err code = call_json(NULL, call, "POST", "/weir/v1/refs", request);
    if (code != ERR_REF_EXISTS || !may_exist)
        return code;
    TRY(find_branch(&branch, call, name));
    json_object_set_new(branch, "existed", json_true());
    return call_answer(call, branch);
}

weir_status weir_branch_create(weir_result **result, weir_client *client, const char *name,
                               const char *const *options)
{
    struct call call = call_begin(client);

    return call_end(result, &call, create_branch(&call, name, options));
}

static enum err delete_branch(struct call *call, const char *name)
{
    struct error *err = call->err;
    json_t *branch;

    TRY(call_require(call, name, "branch's name"));
    TRY(find_branch(&branch, call, name));
    const char *path = call_path(call, "/api/v2/trees/", name);
    TRY_ALLOC(path);
    TRY_ALLOC(
        path = arena_printf(&call->arena, "%s@%s?type=BRANCH", path, json_text_at(branch, "hash")));
    TRY(call_json(NULL, call, "DELETE", path, NULL));
    return call_answer(call, branch);
}

weir_status weir_branch_delete(weir_result **result, weir_client *client, const char *name)
{
    struct call call = call_begin(client);

    return call_end(result, &call, delete_branch(&call, name));
}

static enum err apply_contract(struct call *call, const char *branch, const char *path)
{
    struct error *err = call->err;
    const char *yaml;

    TRY(call_require(call, branch, "branch's name"));
    TRY(text_file_read(&yaml, &call->arena, path, YAML_MAX_BYTES, err));
    json_auto_t *request =
        json_pack("{s:s, s:o, s:s}", "branch", branch, "file", json_text(path), "yaml", yaml);
    TRY_ALLOC(request);
    return call_json(NULL, call, "PUT", "/weir/v1/contracts", request);
}

weir_status weir_contract_apply(weir_result **result, weir_client *client, const char *branch,
                                const char *path)
{
    struct call call = call_begin(client);

    return call_end(result, &call, apply_contract(&call, branch, path));
}
