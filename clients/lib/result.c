/* Answers, parsed only when a field is asked for. */
#include "clients/lib/client.h"

#include "base/mem.h"
#include "base/text.h"

struct weir_result {
    struct arena arena;
    struct slice body;
    json_t *json;
};

weir_result *result_new(struct arena *arena, struct slice body)
{
    weir_result *result = mem_zeroed(1, sizeof(*result));

    if (!result)
        return NULL;
    arena_absorb(&result->arena, arena);
    result->body = body;
    return result;
}

void weir_result_free(weir_result *result)
{
    if (result)
        arena_free(&result->arena);
    mem_free(result);
}

const char *weir_result_json(const weir_result *result)
{
    return result ? (const char *)result->body.data : "";
}

size_t weir_result_size(const weir_result *result)
{
    return result ? result->body.size : 0;
}

static json_t *parsed(weir_result *result)
{
    ERROR(err);

    mem_forget_failure();
    if (!result)
        return NULL;
    if (!result->json && json_read(&result->json, &result->arena, result->body, &err) != OK)
        result->json = NULL;
    return result->json;
}

static const char *as_text(weir_result *result, const json_t *value)
{
    ERROR(err);
    BUF(text);

    if (!value || json_is_null(value))
        return NULL;
    if (json_is_string(value))
        return json_string_value(value);
    return json_write(&text, value, &err) == OK ? buf_finish(&text, &result->arena) : NULL;
}

/* Follows one step of a JSON Pointer (RFC 6901), and moves `*pointer` past it. */
static json_t *follow(json_t *value, const char **pointer)
{
    BUF(step);
    const char *at = *pointer + 1;
    int64_t index;

    for (; *at && *at != '/'; at++) {
        if (at[0] == '~' && (at[1] == '0' || at[1] == '1'))
            buf_add_char(&step, *++at == '0' ? '~' : '/');
        else
            buf_add_char(&step, *at);
    }
    *pointer = at;
    if (step.failed)
        return NULL;
    if (json_is_array(value) && text_to_int(&index, buf_text(&step)) && index >= 0)
        return json_array_get(value, (size_t)index);
    return json_object_get(value, buf_text(&step));
}

const char *weir_result_get(weir_result *result, const char *pointer)
{
    json_t *value = parsed(result);

    while (value && *pointer == '/')
        value = follow(value, &pointer);
    return *pointer ? NULL : as_text(result, value);
}

static json_t *checks_of(weir_result *result)
{
    return json_object_get(json_object_get(parsed(result), "audit"), "checks");
}

size_t weir_result_check_count(weir_result *result)
{
    return json_array_size(checks_of(result));
}

const char *weir_result_check(weir_result *result, size_t index, const char *field)
{
    return as_text(result, json_object_get(json_array_get(checks_of(result), index), field));
}
