#include "base/cache.h"
#include "tests/unit/support.h"

enum { VALUE_BYTES = 100000 };

static struct error err;

static void put(struct arena *holder, struct cache *cache, const char *text)
{
    ARENA(memory);
    char *value = arena_array(&memory, VALUE_BYTES, 1);
    struct oid key = oid_of(slice_text(text));

    memcpy(value, text, strlen(text) + 1);
    assert_ok(cache_put(holder, cache, &key, value, &memory, &err));
}

static const char *get(struct arena *holder, struct cache *cache, const char *text)
{
    struct oid key = oid_of(slice_text(text));
    const void *value;

    assert_ok(cache_get(&value, holder, cache, &key, &err));
    return value;
}

static void the_least_recently_used_goes_and_holders_keep_theirs(void **state)
{
    struct cache *cache;
    ARENA(holder);

    (void)state;
    assert_ok(cache_open(&cache, 5 * VALUE_BYTES / 2, &err));
    put(&holder, cache, "a");
    put(&holder, cache, "b");
    const char *b = get(&holder, cache, "b");
    assert_string_equal(get(&holder, cache, "a"), "a");
    put(&holder, cache, "c");

    assert_null(get(&holder, cache, "b"));
    assert_string_equal(get(&holder, cache, "a"), "a");
    cache_close(cache);
    assert_string_equal(b, "b");
}

static void a_value_larger_than_the_cache_is_not_kept(void **state)
{
    struct cache *cache;
    ARENA(holder);

    (void)state;
    assert_ok(cache_open(&cache, VALUE_BYTES / 2, &err));
    put(&holder, cache, "a");
    assert_null(get(&holder, cache, "a"));
    cache_close(cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_least_recently_used_goes_and_holders_keep_theirs),
        cmocka_unit_test(a_value_larger_than_the_cache_is_not_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
