#include "base/clock.h"
#include "base/http_client.h"
#include "tests/unit/base/scripted_http.h"
#include "tests/unit/support.h"

#include <stdlib.h>

static struct arena arena;
static struct error err;
static struct http_client *client;
static struct http_reply reply;

static int set_up(void **state)
{
    (void)state;
    return http_client_open(&client, NULL, &err);
}

static int tear_down(void **state)
{
    (void)state;
    http_client_close(client);
    arena_free(&arena);
    return 0;
}

#define SEND(...) http_send(&reply, &arena, client, &(struct http_call){__VA_ARGS__}, &err)

static void sends_a_request_and_reads_any_status(void **state)
{
    struct scripted_http *server =
        SCRIPTED_HTTP(&arena, "418 Teapot\nX-Kind: tea\n\nshort", "204 Done\n\n");
    const struct http_header headers[] = {{"X-Given", "yes"}, {"X-Left-Out", NULL}};

    (void)state;
    assert_ok(SEND(.method = "POST", .url = scripted_http_url(server), .bearer = "token",
                   .headers = headers, .header_count = 2, .body = slice_text("payload")));
    assert_int_equal(reply.status, 418);
    assert_string_equal(reply.body.data, "short");
    assert_string_equal(http_reply_header(&reply, "x-KIND"), "tea");

    const char *request = scripted_http_request(server, 0);
    assert_non_null(strstr(request, "Authorization: Bearer token\r\nX-Given: yes\r\n"));
    assert_non_null(strstr(request, "\r\n\r\npayload"));
    assert_null(strstr(request, "X-Left-Out"));

    assert_ok(SEND(.url = scripted_http_url(server)));
    assert_string_equal(reply.body.data, "");
    assert_null(strstr(scripted_http_request(server, 1), "Authorization"));
    assert_int_equal(scripted_http_connections(server), 1);
}

static void follows_no_redirect(void **state)
{
    struct scripted_http *server =
        SCRIPTED_HTTP(&arena, "302 Found\nLocation: /other\n\n", "200 OK\n\n");

    (void)state;
    assert_ok(SEND(.url = scripted_http_url(server)));
    assert_int_equal(reply.status, 302);
    assert_int_equal(scripted_http_requests(server), 1);
}

static void never_proxies_loopback(void **state)
{
    struct scripted_http *proxy = SCRIPTED_HTTP(&arena, "502 Proxied\n\n");
    struct scripted_http *server = SCRIPTED_HTTP(&arena, "200 OK\n\n");

    (void)state;
    setenv("http_proxy", scripted_http_url(proxy), 1);
    unsetenv("no_proxy");
    unsetenv("NO_PROXY");
    assert_ok(SEND(.url = scripted_http_url(server)));
    unsetenv("http_proxy");
    assert_int_equal(reply.status, 200);
    assert_int_equal(scripted_http_requests(proxy), 0);
}

static void refuses_bad_calls_before_sending(void **state)
{
    struct scripted_http *server = SCRIPTED_HTTP(&arena, "200 OK\n\n");

    (void)state;
    assert_fails(SEND(.url = arena_printf(&arena, "file://%s", support_folder(&arena))),
                 ERR_INVALID, "http://");
    assert_fails(SEND(.url = "http://127.0.0.1:port/"), ERR_INVALID, "malformed");
    assert_fails(SEND(.url = scripted_http_url(server), .bearer = "a\r\nX-More: b"), ERR_INVALID,
                 "line break");
    assert_false(reply.sent);
    assert_int_equal(scripted_http_connections(server), 0);
}

static void bounds_the_reply(void **state)
{
    struct scripted_http *server = SCRIPTED_HTTP(&arena, "200 OK\n\n12345", "200 OK\n\n123456");

    (void)state;
    assert_ok(SEND(.url = scripted_http_url(server), .most = 5));
    assert_fails(SEND(.url = scripted_http_url(server), .most = 5), ERR_LIMIT,
                 "larger than 5 bytes");
}

static bool has_a_request(void *server)
{
    return scripted_http_requests(server) > 0;
}

static void gives_up_on_a_silent_server(void **state)
{
    struct scripted_http *server = SCRIPTED_HTTP(&arena, SCRIPT_STAY_SILENT, SCRIPT_STAY_SILENT);
    struct cancel cancel = {.abandoned = has_a_request, .context = server};

    (void)state;
    assert_fails(SEND(.url = scripted_http_url(server), .cancel = &cancel), ERR_CANCELLED, "");
    assert_true(reply.sent);
    assert_fails(SEND(.url = scripted_http_url(server), .timeout_us = 20 * MILLISECOND_US),
                 ERR_UNREACHABLE, "no answer from 127.0.0.1:");
}

static void says_whether_a_lost_request_was_sent(void **state)
{
    ARENA(brief);
    struct scripted_http *server = SCRIPTED_HTTP(&brief, SCRIPT_HANG_UP);
    const char *url = arena_printf(&arena, "%s/secret", scripted_http_url(server));

    (void)state;
    assert_int_equal(SEND(.method = "POST", .url = url, .at_most_once = true), ERR_UNREACHABLE);
    assert_true(reply.sent);
    assert_null(strstr(error_message(&err), "secret"));
    arena_free(&brief);
    assert_fails(SEND(.url = url), ERR_UNREACHABLE, "no answer");
    assert_false(reply.sent);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sends_a_request_and_reads_any_status),
        cmocka_unit_test(follows_no_redirect),
        cmocka_unit_test(never_proxies_loopback),
        cmocka_unit_test(refuses_bad_calls_before_sending),
        cmocka_unit_test(bounds_the_reply),
        cmocka_unit_test(gives_up_on_a_silent_server),
        cmocka_unit_test(says_whether_a_lost_request_was_sent),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
