/* load WORKLOAD PORT TOKEN CLIENTS SECONDS ARGUMENT KEEP: runs clients against loopback for that
 * long, each waiting for its answer before it asks again, and prints what they saw as JSON. */
#include "base/clock.h"
#include "base/text.h"
#include "tests/bench/load/workload.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_CLIENTS = 256, MOST_SECONDS = 3600 };

static const struct workload *workload;
static int64_t deadline;
static atomic_flag has_complained = ATOMIC_FLAG_INIT;

static struct runner {
    pthread_t thread;
    struct client client;
    struct buf durations; /* of int64_t, for the steps that succeeded */
    int64_t failures;
} runners[MOST_CLIENTS];

static void *run(void *context)
{
    struct runner *runner = context;

    for (int64_t before = clock_monotonic(); before < deadline; before = clock_monotonic()) {
        if (workload->step(&runner->client)) {
            int64_t duration = clock_monotonic() - before;
            buf_add(&runner->durations, &duration, sizeof duration);
            continue;
        }
        runner->failures++;
        if (!atomic_flag_test_and_set(&has_complained))
            fprintf(stderr, "%s: %.300s\n", workload->name, runner->client.connection.body);
        if (!workload->prepare(&runner->client))
            break;
    }
    return NULL;
}

static int compare(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void report(int64_t clients, int64_t elapsed_us)
{
    BUF(all);
    int64_t failures = 0;

    printf("{\"versions\": [");
    for (int i = 0; i < clients; i++) {
        buf_add(&all, runners[i].durations.data, runners[i].durations.size);
        failures += runners[i].failures;
        printf("%s%" PRId64, i ? ", " : "", runners[i].client.version);
    }
    int64_t *durations = (void *)all.data;
    size_t count = all.size / sizeof *durations;
    if (count > 0)
        qsort(durations, count, sizeof *durations, compare);
    printf("], \"count\": %zu, \"failures\": %" PRId64 ", \"elapsed_us\": %" PRId64
           ", \"median_us\": %" PRId64 ", \"p99_us\": %" PRId64 "}\n",
           count, failures, elapsed_us, count ? durations[count / 2] : 0,
           count ? durations[count * 99 / 100] : 0);
}

int main(int count, char **words)
{
    int64_t port, clients, seconds, keep;

    for (workload = workloads;
         count == 8 && workload->name && !text_equal(workload->name, words[1]);)
        workload++;
    if (count != 8 || !workload->name || !text_to_int(&port, words[2]) ||
        !text_to_int(&clients, words[4]) || !text_to_int(&seconds, words[5]) ||
        !text_to_int(&keep, words[7]) || clients > MOST_CLIENTS || seconds > MOST_SECONDS) {
        fputs("usage: load WORKLOAD PORT TOKEN CLIENTS SECONDS ARGUMENT KEEP\n", stderr);
        return 2;
    }
    for (int i = 0; i < clients; i++) {
        struct client *client = &runners[i].client;
        *client =
            (struct client){.connection = {.port = (int)port, .socket = -1, .token = words[3]},
                            .number = i,
                            .argument = words[6],
                            .keep = keep};
        if (!workload->prepare(client)) {
            fprintf(stderr, "cannot prepare %s: %.300s\n", workload->name, client->connection.body);
            return 1;
        }
    }

    int64_t started = clock_monotonic();
    deadline = started + (seconds * SECOND_US);
    for (int i = 0; i < clients; i++)
        if (pthread_create(&runners[i].thread, NULL, run, &runners[i]) != 0)
            return 1;
    for (int i = 0; i < clients; i++) {
        pthread_join(runners[i].thread, NULL);
        connection_close(&runners[i].client.connection);
    }
    report(clients, clock_monotonic() - started);
    return 0;
}
