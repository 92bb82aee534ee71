/* Contracts and the policy: YAML files that live in a branch. */
#include "clients/cli/commands.h"

#include "base/yaml.h"
#include "clients/lib/text_file.h"

#include <unistd.h>

#define BRANCH_FLAG                                                                                \
    {.name = "branch", .value = "BRANCH", .help = "The branch to change", .required = true}
#define REF_FLAG {.name = "ref", .value = "REF", .help = "Where to read it (default main)"}

static void tell_commit(struct cli *cli, const char *what, const char *name)
{
    page_line(&cli->out, PLAIN, "%s%s on %s, at commit %s.", what, name, cli_flag(cli, "branch"),
              words_hash(json_text_at(cli->document, "commit")).text);
}

/* Only a terminal gets escapes in place of odd characters: a saved copy must apply as it is. */
static enum err show_yaml(struct cli *cli, const char *path, struct error *err)
{
    TRY(cli_get(&cli->document, cli, path, err));
    if (isatty(STDOUT_FILENO))
        page_block(&cli->out, 0, PLAIN, words_at(cli->document, "yaml"));
    else
        buf_add_text(&cli->out.text, words_at(cli->document, "yaml"));
    return OK;
}

static enum err apply_contract(struct cli *cli, struct error *err)
{
    weir_result *result;
    weir_status status =
        weir_contract_apply(&result, cli->weir, cli_flag(cli, "branch"), cli_argument(cli, 0));

    TRY(cli_take(&cli->document, cli, status, result, err));
    tell_commit(cli, "Applied the contract of ",
                words_list(cli->arena, json_object_get(cli->document, "tables")));
    return OK;
}

static enum err show_contract(struct cli *cli, struct error *err)
{
    return show_yaml(cli,
                     cli_path(cli, "/weir/v1/contracts?ref=%s&table=%s", cli_ref_flag(cli),
                              cli_argument(cli, 0)),
                     err);
}

static enum err suggest_contract(struct cli *cli, struct error *err)
{
    return show_yaml(cli,
                     cli_path(cli, "/weir/v1/contracts/suggest?ref=%s&table=%s", cli_ref_flag(cli),
                              cli_argument(cli, 0)),
                     err);
}

static enum err remove_contract(struct cli *cli, struct error *err)
{
    const char *path = cli_path(cli, "/weir/v1/contracts?branch=%s&table=%s",
                                cli_flag(cli, "branch"), cli_argument(cli, 0));

    TRY(cli_send(&cli->document, cli, "DELETE", path, NULL, err));
    tell_commit(cli, "Removed the contract of ", cli_argument(cli, 0));
    return OK;
}

static enum err apply_policy(struct cli *cli, struct error *err)
{
    const char *file = cli_argument(cli, 0);
    const char *yaml;

    TRY(text_file_read(&yaml, cli->arena, file, YAML_MAX_BYTES, err));
    json_t *body =
        json_pack("{s:s, s:s, s:s}", "branch", cli_flag(cli, "branch"), "file", file, "yaml", yaml);
    TRY(cli_send(&cli->document, cli, "PUT", "/weir/v1/policy", body, err));
    tell_commit(cli, "Applied the policy", "");
    return OK;
}

static enum err show_policy(struct cli *cli, struct error *err)
{
    return show_yaml(cli, cli_path(cli, "/weir/v1/policy?ref=%s", cli_ref_flag(cli)), err);
}

const struct command contract_commands[] = {
    {
        .name = "contract apply",
        .arguments = "FILE",
        .summary = "Set the checks of the tables that a YAML file names",
        .details = "Other tables keep their contracts. FILE may be - for standard input.",
        .examples = "weir contract apply sales.yaml --branch nightly",
        .flags = FLAGS(BRANCH_FLAG),
        .run = apply_contract,
    },
    {
        .name = "contract show",
        .arguments = "[TABLE]",
        .summary = "Print contracts as a file that can be applied",
        .examples = "weir contract show sales.fact --ref nightly",
        .flags = FLAGS(REF_FLAG),
        .run = show_contract,
    },
    {
        .name = "contract suggest",
        .arguments = "TABLE",
        .summary = "Print a first contract from a table's schema and rows",
        .details =
            "The table passes every suggested check today. Keep those that must always hold.",
        .examples = "weir contract suggest sales.fact > sales.yaml",
        .flags = FLAGS(REF_FLAG),
        .run = suggest_contract,
    },
    {
        .name = "contract remove",
        .arguments = "TABLE",
        .summary = "Remove a table's contract; publishing that needs an owner",
        .examples = "weir contract remove sales.old --branch cleanup",
        .flags = FLAGS(BRANCH_FLAG),
        .run = remove_contract,
    },
    {0},
};

const struct command policy_commands[] = {
    {
        .name = "policy apply",
        .arguments = "FILE",
        .summary = "Set the policy on a branch; it holds once it is on main",
        .examples = "weir policy apply policy.yaml --branch rules",
        .flags = FLAGS(BRANCH_FLAG),
        .run = apply_policy,
    },
    {
        .name = "policy show",
        .summary = "Print the policy",
        .examples = "weir policy show > policy.yaml",
        .flags = FLAGS(REF_FLAG),
        .run = show_policy,
    },
    {0},
};
