/* What one client does, again and again. */
#pragma once

#include "base/oid.h"
#include "base/random.h"
#include "tests/bench/load/connection.h"

enum { TABLES_PER_RELEASE = 3 };

struct client {
    struct connection connection;
    int number;
    const char *argument; /* the path of its table without the number, or a metadata file */
    int64_t keep;         /* snapshots, or 0 to leave expiry to the server; for S3, bytes */

    int64_t version; /* the snapshot id that its last acknowledged write set */
    struct oid_text hash;
    struct uuid ids[TABLES_PER_RELEASE];
};

struct workload {
    const char *name;
    bool (*prepare)(struct client *client);
    /* False if the server refused, or its answer was wrong. */
    bool (*step)(struct client *client);
};

/* Ends with a NULL name. */
extern const struct workload workloads[];
