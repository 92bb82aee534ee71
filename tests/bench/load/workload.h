/* What one client does, again and again. */
#pragma once

#include "base/oid.h"
#include "base/random.h"
#include "tests/bench/load/connection.h"

enum { TABLES_PER_RELEASE = 3 };

struct key {
    char elements[64]; /* as JSON, without the brackets */
    struct uuid id;    /* empty until the key exists */
};

struct client {
    struct connection connection;
    int number, of_clients;
    const char *argument; /* the path of its table without the number, or a metadata file */
    /* Snapshots to keep, or 0 to leave expiry to the server; the tables or commits to choose from;
     * or the bytes of an object. */
    int64_t size;

    int64_t version; /* the snapshot id that its last acknowledged write set */
    struct oid_text hash;
    struct key keys[TABLES_PER_RELEASE];
};

struct workload {
    const char *name;
    bool (*prepare)(struct client *client);
    /* False if the server refused, or its answer was wrong. */
    bool (*step)(struct client *client);
    int64_t interval_us; /* between a client's steps; 0 to start each when the last has ended */
};

/* Ends with a NULL name. */
extern const struct workload workloads[];
