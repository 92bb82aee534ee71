#include "base/name.h"
#include "coordinator/catalog/names.h"
#include "tests/unit/vcs/graph.h"

#define S NAME_SEPARATOR

static struct error err;

static struct draft *empty_draft(struct graph *graph)
{
    struct commit root;
    struct draft *draft;

    assert_ok(commit_read(&root, &graph->arena, graph->repo, commit_root(), &err));
    assert_ok(draft_open(&draft, &graph->arena, graph->repo, &root, &err));
    return draft;
}

static void put(struct draft *draft, const char *name, enum content_type type)
{
    assert_ok(content_put(draft, name, &(struct content){.type = type}, &err));
}

static const char *listed(struct draft *draft, struct listing listing)
{
    text_list leaves;
    BUF(joined);

    assert_ok(catalog_list(&leaves, draft, &listing, &err));
    VEC_EACH(leaf, &leaves)
        buf_printf(&joined, "%s;", *leaf);
    return buf_finish(&joined, draft_arena(draft));
}

static void a_value_reads_back(void **state)
{
    struct graph *graph = *state;
    struct content table = {CONTENT_TABLE,
                            "id",
                            "file:/x",
                            oid_of(slice_text("x")),
                            INT64_MAX,
                            1,
                            -1,
                            3,
                            json_adopt(&graph->arena, json_pack("{ss}", "a", "b"))};
    struct content read;
    struct slice value;

    assert_ok(content_encode(&value, &graph->arena, &table, &err));
    assert_ok(content_decode(&read, &graph->arena, value, &err));
    assert_string_equal(read.location, table.location);
    assert_true(oid_equal(&read.hash, &table.hash) && read.snapshot_id == INT64_MAX &&
                read.spec_id == -1);
    assert_true(json_equal(read.extra, table.extra));
    value.size--;
    assert_fails(content_decode(&read, &graph->arena, value, &err), ERR_CORRUPT, "table");
}

static void listing_passes_over_grandchildren(void **state)
{
    struct graph *graph = *state;
    struct draft *draft = empty_draft(graph);
    const char *const namespaces[] = {"a", ("a" S "n"), "a b", "a!", "b"};

    for (size_t i = 0; i < COUNT_OF(namespaces); i++)
        put(draft, namespaces[i], CONTENT_NAMESPACE);
    for (int i = 0; i < 300; i++)
        put(draft, arena_printf(&graph->arena, "a" S "n" S "t%03d", i), CONTENT_TABLE);
    put(draft, "a" S "n x", CONTENT_TABLE);
    put(draft, "a" S "v", CONTENT_VIEW);

    assert_string_equal(listed(draft, (struct listing){"", CONTENT_NAMESPACE, NULL, 0}),
                        "a;a b;a!;b;");
    assert_string_equal(listed(draft, (struct listing){"", CONTENT_NAMESPACE, "a", 2}), "a b;a!;");
    assert_string_equal(listed(draft, (struct listing){"a", CONTENT_TABLE, NULL, 0}), "n x;");
    assert_string_equal(listed(draft, (struct listing){"a", CONTENT_VIEW, NULL, 0}), "v;");
    assert_int_equal(strlen(listed(draft, (struct listing){"a" S "n", CONTENT_TABLE, NULL, 0})),
                     300 * strlen("t000;"));
}

static void names_stay_unique_and_inside_namespaces(void **state)
{
    struct draft *draft = empty_draft(*state);

    assert_fails(namespace_create(draft, "a" S "b", NULL, &err), ERR_NO_NAMESPACE,
                 "does not exist: a");
    assert_ok(namespace_create(draft, "a", NULL, &err));
    put(draft, "a" S "t", CONTENT_TABLE);
    put(draft, "a" S "v", CONTENT_VIEW);
    assert_fails(namespace_create(draft, "a" S "t", NULL, &err), ERR_EXISTS,
                 "Table with same name");
    assert_fails(namespace_create(draft, "a" S "t" S "x", NULL, &err), ERR_NO_NAMESPACE, "a.t");
    assert_fails(catalog_drop(draft, "a", CONTENT_NAMESPACE, &err), ERR_NOT_EMPTY, "holds a.t");
    assert_fails(catalog_drop(draft, "a" S "v", CONTENT_TABLE, &err), ERR_NO_TABLE, "a.v");
    assert_fails(catalog_rename(draft, "a" S "t", "a" S "v", CONTENT_TABLE, &err), ERR_EXISTS,
                 "View already exists");
    assert_fails(catalog_rename(draft, "a" S "t", "b" S "t", CONTENT_TABLE, &err), ERR_NO_NAMESPACE,
                 "b");
    assert_ok(catalog_rename(draft, "a" S "t", "a" S "u", CONTENT_TABLE, &err));
    assert_string_equal(listed(draft, (struct listing){"a", CONTENT_TABLE, NULL, 0}), "u;");
}

static void a_name_cannot_steer_its_folder(void **state)
{
    struct draft *draft = empty_draft(*state);
    const struct warehouse warehouse = {.name = "w", .location = "file:///w/"};
    const char *location;

    assert_ok(namespace_create(draft, "..", NULL, &err));
    assert_ok(catalog_fresh_location(&location, draft, &warehouse, ".." S "a/../%b?", &err));
    assert_memory_equal(location, "file:///w/__/a_____b__", strlen("file:///w/__/a_____b__"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(a_value_reads_back),
        GRAPH_TEST(listing_passes_over_grandchildren),
        GRAPH_TEST(names_stay_unique_and_inside_namespaces),
        GRAPH_TEST(a_name_cannot_steer_its_folder),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
