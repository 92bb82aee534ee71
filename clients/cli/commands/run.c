/* A whole release around any job, which is safe to retry. */
#include "clients/cli/commands.h"

#include "base/text.h"
#include "clients/cli/child.h"
#include "clients/cli/commands/release.h"
#include "clients/cli/verdict.h"

#define TOKEN_LIFE "2d"

static const char *target_of(const struct cli *cli)
{
    return cli_flag(cli, "into") ? cli_flag(cli, "into") : "main";
}

/* `*ref` is NULL if the name is free. */
static enum err find_attempt(json_t **ref, struct cli *cli, const char *branch, struct error *err)
{
    json_t *reply = NULL;
    enum err code = cli_get(&reply, cli, cli_path(cli, "/weir/v1/refs?name=%s", branch), err);

    *ref = json_array_get(json_object_get(reply, "refs"), 0);
    if (code != OK && code != ERR_NO_REF)
        return code;
    if (*ref && (json_is_true(json_object_get(*ref, "protected")) ||
                 !text_equal(json_text_at(*ref, "type"), "branch")))
        return error_set(err, ERR_INVALID,
                         "'%s' is protected or a tag; --branch names a work branch for this run",
                         branch);
    return OK;
}

/* Sets `*verdict` only if the branch has been published. A refusal says that it has not, but any
 * other failure leaves that open, and then running the job could double its rows. */
static enum err find_publish(json_t **verdict, struct cli *cli, const char *branch,
                             struct error *err)
{
    struct options options = {0};

    cli_option(&options, cli, "into", target_of(cli));
    cli_option(&options, cli, "dry_run", "true");
    cli_option(&options, cli, "quiet", "true");
    cli_option(&options, cli, "allow_empty", "true");
    enum err code = verdict_request(verdict, cli, "publish", branch, &options, err);
    if (!json_is_true(json_object_get(*verdict, "repeated")))
        *verdict = NULL;
    return code == ERR_AUDIT || code == ERR_CONFLICT || code == ERR_APPROVAL ? OK : code;
}

static enum err set_aside(struct cli *cli, const char *branch, const char *hash, struct error *err)
{
    const char *name = words_format(cli->arena, "%s.failed-%s", branch, words_hash(hash).text);
    json_t *reply;
    enum err code =
        cli_resolve(&reply, cli, words_format(cli->arena, "%s@%s", target_of(cli), hash), err);

    if (code == ERR_NO_REF) {
        const char *from = words_format(cli->arena, "%s@%s", branch, hash);

        TRY(cli_take(&reply, cli,
                     weir_branch_create(NULL, cli->weir, name,
                                        WEIR_OPTIONS("from", from, "if_not_exists", "true")),
                     NULL, err));
        cli_note("Kept the earlier attempt as branch %s.", name);
    } else if (code != OK) {
        return code;
    }
    return cli_send(&reply, cli, "DELETE",
                    cli_path(cli, "/api/v2/trees/%s@%s?type=BRANCH", branch, hash), NULL, err);
}

static enum err start_branch(struct cli *cli, const char *branch, struct error *err)
{
    struct options options = {0};
    json_t *reply;

    cli_option(&options, cli, "from", target_of(cli));
    cli_option(&options, cli, "window", cli_flag(cli, "window"));
    TRY(cli_option_list(&options, cli, "expect", "expect", err));
    TRY(cli_options_end(&options, cli, err));
    return cli_take(&reply, cli, weir_branch_create(NULL, cli->weir, branch, options.words.items),
                    NULL, err);
}

/* The token ends with the job, so that nothing which outlives the job can write to a retry. */
static enum err run_job(struct cli *cli, const char *branch, struct error *err)
{
    json_t *token;
    json_t *reply;
    int status = 0;
    ERROR(unrevoked);

    TRY(cli_send(&token, cli, "POST", "/weir/v1/tokens",
                 json_pack("{s:s, s:s}", "branch", branch, "expires_in", TOKEN_LIFE), err));
    enum err code = child_run(&status, cli, branch, words_at(token, "token"), err);
    if (cli_send(&reply, cli, "DELETE", cli_path(cli, "/weir/v1/tokens/%s", words_at(token, "id")),
                 NULL, &unrevoked) != OK)
        cli_note("The job's token could not be revoked: %s", error_message(&unrevoked));
    if (code != OK || status == 0)
        return code;
    error_format(err, ERR_IO, "%s exited with status %d, so nothing was published", cli->program[0],
                 status);
    return error_set_hint(err, "branch %s is kept; the same command starts afresh", branch);
}

static enum err run(struct cli *cli, struct error *err)
{
    const char *branch = cli_flag(cli, "branch");
    const char *contract = cli_flag(cli, "contract");
    json_t *attempt;
    json_t *verdict = NULL;

    TRY(verdict_prepare(cli, err));
    TRY(child_check(cli, err));
    TRY(find_attempt(&attempt, cli, branch, err));
    if (attempt)
        TRY(find_publish(&verdict, cli, branch, err));
    if (verdict)
        return verdict_show(cli, verdict, OK, err);
    if (attempt)
        TRY(set_aside(cli, branch, words_at(attempt, "hash"), err));
    TRY(start_branch(cli, branch, err));
    TRY(run_job(cli, branch, err));
    if (contract)
        TRY(cli_take(&verdict, cli, weir_contract_apply(NULL, cli->weir, branch, contract), NULL,
                     err));
    return release_publish(cli, branch, err);
}

const struct command run_commands[] = {
    {
        .name = "run",
        .arguments = "-- COMMAND...",
        .summary = "Branch, run a job, audit and publish; safe to retry",
        .details =
            "COMMAND gets WEIR_REF, WEIR_ICEBERG_URI and a WEIR_TOKEN that writes only the\n"
            "branch; PyIceberg finds them as the catalog 'weir'. A failed attempt of the same\n"
            "name is set aside. If the branch has been published, nothing runs.",
        .examples = "weir run --branch sales/2026-03-01 --expect sales.fact -- python load.py",
        .flags = FLAGS(
            {.name = "branch",
             .value = "BRANCH",
             .help = "A name for this one release",
             .required = true},
            {.name = "contract", .value = "FILE", .help = "Apply this contract after the job"},
            EXPECT_FLAG, WINDOW_FLAG, INTO_FLAG, MESSAGE_FLAG, WAIT_FLAG, ALLOW_EMPTY_FLAG,
            FORMAT_FLAG),
        .run = run,
    },
    {0},
};
