/* Branches, runs a job that writes the branch, audits and publishes: release BRANCH COMMAND */
#include <stdio.h>
#include <stdlib.h>
#include <weir/weir.h>

int main(int argc, char **argv)
{
    weir_client *weir = argc == 3 ? weir_new() : NULL; /* reads WEIR_URL and WEIR_TOKEN */
    weir_result *audit = NULL, *release = NULL;
    if (!weir)
        return WEIR_INVALID;

    weir_status status = weir_branch_create(NULL, weir, argv[1], NULL);
    if (status == WEIR_OK) /* NOLINTNEXTLINE(bugprone-command-processor): the user's own job */
        status = system(argv[2]) == 0 ? weir_audit(&audit, weir, argv[1], NULL) : WEIR_FAILED;
    for (size_t i = 0; i < weir_result_check_count(audit); i++)
        printf("%s %s\n", weir_result_check(audit, i, "outcome"),
               weir_result_check(audit, i, "id"));

    if (status == WEIR_OK)
        status = weir_publish(&release, weir, argv[1], WEIR_OPTIONS("message", "Nightly load"));
    if (status == WEIR_OK)
        printf("published %s\n", weir_result_get(release, "/commit"));
    else
        fprintf(stderr, "not published: %s\n", weir_error_message(weir));
    weir_result_free(audit);
    weir_result_free(release);
    weir_free(weir);
    return status;
}
