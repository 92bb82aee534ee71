/* load WORKLOAD PORT TOKEN CLIENTS SECONDS ARGUMENT SIZE: runs clients against loopback for that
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
    struct buf durations; /* of int64_t, for the steps that succeeded in time */
    int64_t failures;
    bool gave_up;
} runners[MOST_CLIENTS];

/* A write that failed may still have landed, but none that succeeded may be gone. */
static bool recover(struct runner *runner)
{
    int64_t acknowledged = runner->client.version;

    runner->failures++;
    if (!atomic_flag_test_and_set(&has_complained))
        fprintf(stderr, "%s: %.300s\n", workload->name, runner->client.connection.body);
    return workload->prepare(&runner->client) && runner->client.version >= acknowledged;
}

/* A paced step is timed from when it was due, so that a stall counts for all that it held up. */
static void *run(void *context)
{
    struct runner *runner = context;
    int64_t interval = workload->interval_us;
    int64_t due =
        clock_monotonic() + (interval * runner->client.number / runner->client.of_clients);

    while (due < deadline && !runner->gave_up) {
        int64_t early = due - clock_monotonic();

        if (early > 0)
            clock_sleep(early);
        bool succeeded = workload->step(&runner->client);
        int64_t duration = clock_monotonic() - due;
        if (!succeeded)
            runner->gave_up = !recover(runner);
        else if (due + duration <= deadline)
            buf_add(&runner->durations, &duration, sizeof duration);
        due = interval ? due + interval : clock_monotonic();
    }
    return NULL;
}

static int compare(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void report(int64_t clients)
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
    printf("], \"count\": %zu, \"failures\": %" PRId64 ", \"median_us\": %" PRId64
           ", \"p99_us\": %" PRId64 ", \"slowest_us\": %" PRId64 "}\n",
           count, failures, count ? durations[count / 2] : 0,
           count ? durations[count * 99 / 100] : 0, count ? durations[count - 1] : 0);
}

int main(int count, char **words)
{
    int64_t port, clients, seconds, size;

    for (workload = workloads;
         count == 8 && workload->name && !text_equal(workload->name, words[1]);)
        workload++;
    if (count != 8 || !workload->name || !text_to_int(&port, words[2]) ||
        !text_to_int(&clients, words[4]) || !text_to_int(&seconds, words[5]) ||
        !text_to_int(&size, words[7]) || clients > MOST_CLIENTS || seconds > MOST_SECONDS) {
        fputs("usage: load WORKLOAD PORT TOKEN CLIENTS SECONDS ARGUMENT SIZE\n", stderr);
        return 2;
    }
    for (int i = 0; i < clients; i++) {
        struct client *client = &runners[i].client;
        *client =
            (struct client){.connection = {.port = (int)port, .socket = -1, .token = words[3]},
                            .number = i,
                            .of_clients = (int)clients,
                            .argument = words[6],
                            .size = size};
        if (!workload->prepare(client)) {
            fprintf(stderr, "cannot prepare %s: %.300s\n", workload->name, client->connection.body);
            return 1;
        }
    }

    deadline = clock_monotonic() + (seconds * SECOND_US);
    for (int i = 0; i < clients; i++)
        if (pthread_create(&runners[i].thread, NULL, run, &runners[i]) != 0)
            return 1;
    for (int i = 0; i < clients; i++) {
        pthread_join(runners[i].thread, NULL);
        connection_close(&runners[i].client.connection);
        if (runners[i].gave_up) {
            fprintf(stderr, "client %d cannot find what it wrote\n", i);
            return 1;
        }
    }
    report(clients);
    return 0;
}
