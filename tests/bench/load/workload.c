#include "tests/bench/load/workload.h"

#include "base/clock.h"
#include "tests/bench/load/filled.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* What follows the first `"key":`, past any space and quote; "" if there is none. */
static const char *member(const char *json, const char *quoted_key)
{
    const char *found = strstr(json, quoted_key);

    return found ? found + strlen(quoted_key) + strspn(found + strlen(quoted_key), " :\"") : "";
}

static bool copy_member(char *text, size_t size, const char *json, const char *quoted_key)
{
    const char *value = member(json, quoted_key);

    if (strcspn(value, "\"") != size - 1)
        return false;
    memcpy(text, value, size - 1);
    text[size - 1] = '\0';
    return true;
}

static bool ask(struct client *client, const char *method, const char *path, const char *body)
{
    return path && connection_send(&client->connection, method, path, body) == 200;
}

static int64_t current_snapshot(const struct client *client)
{
    int64_t id = strtoll(member(client->connection.body, "\"current-snapshot-id\""), NULL, 10);

    return id > 0 ? id : 0;
}

static bool ask_table(struct client *client, const char *method, const char *body)
{
    ARENA(arena);

    return ask(client, method, arena_printf(&arena, "%s%d", client->argument, client->number),
               body);
}

static bool find_table(struct client *client)
{
    bool found = ask_table(client, "GET", NULL);

    client->version = current_snapshot(client);
    return found;
}

static bool load_table(struct client *client)
{
    return ask_table(client, "GET", NULL) && current_snapshot(client) == client->version;
}

static bool commit_table(struct client *client)
{
    int64_t last = client->version, next = last + 1;
    BUF(body);

    buf_add_text(&body, "{\"requirements\":[{\"type\":\"assert-ref-snapshot-id\",\"ref\":\"main\","
                        "\"snapshot-id\":");
    buf_printf(&body, last ? "%" PRId64 : "null", last);
    buf_add_text(&body, "}],\"updates\":[{\"action\":\"add-snapshot\",\"snapshot\":{");
    if (last)
        buf_printf(&body, "\"parent-snapshot-id\":%" PRId64 ",", last);
    buf_printf(
        &body,
        "\"snapshot-id\":%" PRId64 ",\"sequence-number\":%" PRId64 ",\"timestamp-ms\":%" PRId64
        ",\"schema-id\":0,\"manifest-list\":\"s3://lake/warehouse/bench/metadata/snap-%" PRId64
        "-1-6f1c9a52-0d6e-4b7a-9f57-3c1d2e8a4b90.avro\",\"summary\":{\"operation\":\"append\","
        "\"added-data-files\":\"1\",\"added-records\":\"1000\",\"added-files-size\":\"52000\","
        "\"total-records\":\"%" PRId64 "000\",\"total-data-files\":\"%" PRId64 "\"}}},",
        next, next, clock_now() / MILLISECOND_US, next, next, next);
    buf_printf(&body,
               "{\"action\":\"set-snapshot-ref\",\"ref-name\":\"main\",\"type\":\"branch\","
               "\"snapshot-id\":%" PRId64 "}",
               next);
    if (client->size > 0 && next > client->size)
        buf_printf(&body, ",{\"action\":\"remove-snapshots\",\"snapshot-ids\":[%" PRId64 "]}",
                   next - client->size);
    buf_add_text(&body, "]}");
    if (!ask_table(client, "POST", buf_text(&body)) || current_snapshot(client) != next)
        return false;
    client->version = next;
    return true;
}

static bool take_hash(struct client *client, const char *quoted_key)
{
    return copy_member(client->hash.text, sizeof client->hash.text, client->connection.body,
                       quoted_key);
}

/* One Nessie commit that moves `count` of the client's keys to the next version. */
static bool put_keys(struct client *client, const char *branch, int count)
{
    ARENA(arena);
    BUF(body);

    buf_add_text(&body, "{\"commitMeta\":{\"message\":\"load\"},\"operations\":[");
    for (int i = 0; i < count; i++) {
        buf_printf(&body,
                   "%s{\"type\":\"PUT\",\"key\":{\"elements\":[%s]},\"content\":{\"type\":"
                   "\"ICEBERG_TABLE\",",
                   i ? "," : "", client->keys[i].elements);
        if (*client->keys[i].id.text)
            buf_printf(&body, "\"id\":\"%s\",", client->keys[i].id.text);
        buf_printf(&body,
                   "\"metadataLocation\":\"%s\",\"snapshotId\":%" PRId64
                   ",\"schemaId\":0,\"specId\":0,\"sortOrderId\":0}}",
                   client->argument, client->version + 1);
    }
    buf_add_text(&body, "]}");
    const char *path =
        arena_printf(&arena, "/api/v2/trees/%s@%s/history/commit", branch, client->hash.text);
    return ask(client, "POST", path, buf_text(&body)) && take_hash(client, "\"hash\"");
}

static bool find_head(struct client *client)
{
    return ask(client, "GET", "/api/v2/trees/main", NULL) && take_hash(client, "\"hash\"");
}

static bool read_key(struct client *client, const char *kind, int index)
{
    ARENA(arena);
    struct uuid *id = &client->keys[index].id;

    if (!ask(client, "GET",
             arena_printf(&arena, "/api/v2/trees/main/contents/%s%d_%d", kind, client->number,
                          index),
             NULL))
        return false;
    client->version = strtoll(member(client->connection.body, "\"snapshotId\""), NULL, 10);
    return copy_member(id->text, sizeof id->text, client->connection.body, "\"id\"");
}

/* Makes the keys unless an earlier run did, and learns their ids. */
static bool find_keys(struct client *client, const char *kind, int count)
{
    for (int i = 0; i < count; i++)
        (void)snprintf(client->keys[i].elements, sizeof client->keys[i].elements, "\"%s%d_%d\"",
                       kind, client->number, i);
    bool found =
        read_key(client, kind, 0) || (find_head(client) && put_keys(client, "main", count));

    for (int i = 0; found && i < count; i++)
        found = read_key(client, kind, i);
    return found && find_head(client);
}

static bool find_single(struct client *client)
{
    return find_keys(client, "single", 1);
}

static bool commit_single(struct client *client)
{
    bool done = put_keys(client, "main", 1);

    client->version += done;
    return done;
}

static bool find_release(struct client *client)
{
    return find_keys(client, "release", TABLES_PER_RELEASE);
}

/* Its name, or NULL. */
static const char *new_branch(struct client *client, struct arena *arena)
{
    const char *branch = arena_printf(arena, "w%" PRId64, random_id());
    const char *from = arena_printf(
        arena, "{\"type\":\"BRANCH\",\"name\":\"main\",\"hash\":\"%s\"}", client->hash.text);
    const char *path = arena_printf(arena, "/api/v2/trees?type=BRANCH&name=%s", branch);

    return ask(client, "POST", path, from) ? branch : NULL;
}

static bool create_branch(struct client *client)
{
    ARENA(arena);
    bool done = new_branch(client, &arena) != NULL;

    client->version += done;
    return done;
}

static bool diff_three_commits(struct client *client)
{
    ARENA(arena);
    int back = (int)(random_id() % (client->size - 3));
    const char *path = arena_printf(&arena, "/api/v2/trees/main~%d/diff/main~%d", back + 3, back);

    return ask(client, "GET", path, NULL) && *member(client->connection.body, "\"snapshotId\"");
}

static bool branch_commit_merge(struct client *client)
{
    ARENA(arena);
    struct oid_text start = client->hash;
    const char *branch = new_branch(client, &arena);

    if (!branch || !put_keys(client, branch, TABLES_PER_RELEASE))
        return false;
    const char *merge = arena_printf(&arena, "{\"fromRefName\":\"%s\",\"fromHash\":\"%s\"}", branch,
                                     client->hash.text);
    if (!ask(client, "POST",
             arena_printf(&arena, "/api/v2/trees/main@%s/history/merge", start.text), merge))
        return false;
    client->version++;
    return take_hash(client, "\"resultantTargetHash\"");
}

/* Random tables of a filled catalog, from shares that no other client or key draws on. */
static void scatter_keys(struct client *client)
{
    int shares = client->of_clients * TABLES_PER_RELEASE;

    for (int i = 0; i < TABLES_PER_RELEASE; i++) {
        struct key *key = &client->keys[i];
        int round = (int)(random_id() % (client->size / shares));
        int table = (round * shares) + (client->number * TABLES_PER_RELEASE) + i;

        (void)snprintf(key->elements, sizeof key->elements,
                       "\"" FILLED_NAMESPACE "\",\"" FILLED_TABLE "\"",
                       table / TABLES_PER_NAMESPACE, table);
        (void)snprintf(key->id.text, sizeof key->id.text, FILLED_ID, table);
    }
}

static bool commit_scattered(struct client *client)
{
    scatter_keys(client);
    return commit_single(client);
}

static bool merge_scattered(struct client *client)
{
    scatter_keys(client);
    return branch_commit_merge(client);
}

static bool put_object(struct client *client)
{
    ARENA(arena);
    const char *path =
        arena_printf(&arena, "%s%d/%s", client->argument, client->number, random_uuid().text);
    char *body = arena_array(&arena, (size_t)client->size + 1, 1);

    return body && ask(client, "PUT", path, memset(body, ' ', (size_t)client->size));
}

const struct workload workloads[] = {
    {"table-commits", find_table, commit_table, 0},
    {"table-loads", find_table, load_table, 0},
    {"table-loads-paced", find_table, load_table, 8 * MILLISECOND_US},
    {"nessie-commits", find_single, commit_single, 0},
    {"merges", find_release, branch_commit_merge, 0},
    {"scattered-commits", find_head, commit_scattered, 0},
    {"scattered-merges", find_head, merge_scattered, 0},
    {"branches", find_head, create_branch, 0},
    {"diffs", find_head, diff_three_commits, 0},
    {"s3-puts", put_object, put_object, 0},
    {0},
};
