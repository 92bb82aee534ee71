#include "clients/cli/commands.h"

#include "clients/cli/report/report.h"

static enum err diff(struct cli *cli, struct error *err)
{
    const char *path = cli_path(cli, "/weir/v1/diff?from=%s&to=%s&table=%s", cli_argument(cli, 0),
                                cli_argument(cli, 1), cli_flag(cli, "table"));

    TRY(cli_get(&cli->document, cli, path, err));
    report_diff(&cli->out, cli->arena, json_object_get(cli->document, "changes"));
    return OK;
}

const struct command diff_commands[] = {
    {
        .name = "diff",
        .arguments = "FROM TO",
        .summary = "Show what differs between two refs",
        .details = "Rows are counted by whole files, from metadata: the rows of a rewritten file\n"
                   "count as removed and as added.",
        .examples = "weir diff main nightly\n"
                    "weir diff main~1 main --table sales.fact",
        .flags = FLAGS({.name = "table", .value = "TABLE", .help = "Only this table"}),
        .run = diff,
    },
    {0},
};
