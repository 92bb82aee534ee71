/* When its lexer cannot allocate, jansson drops characters, and then aborts or reads past its
 * buffer. So it is never told: the parse is abandoned instead, and a log says what it still held.
 */
#include "base/json_parse.h"

#include "base/mem.h"

#include <setjmp.h>
#include <stdlib.h>

enum { SHORT_LOG = 256 };

/* Not on the stack, where longjmp() would leave it indeterminate. */
static _Thread_local struct {
    bool running;
    jmp_buf abandon;
    void **log; /* each address as it was allocated, and again as it was freed */
    size_t count, capacity;
    size_t held; /* the log always has room for these to be freed */
    void *short_log[SHORT_LOG];
} parse;

static void grow_log(void)
{
    void **longer = (void **)mem_alloc(4 * parse.capacity * sizeof *longer);

    if (!longer)
        longjmp(parse.abandon, 1);
    memcpy((void *)longer, (const void *)parse.log, parse.count * sizeof *longer);
    if (parse.log != parse.short_log)
        mem_free((void *)parse.log);
    parse.log = longer;
    parse.capacity *= 4;
}

void *json_parse_alloc(size_t size)
{
    if (!parse.running)
        return mem_alloc(size);
    if (parse.count + parse.held + 2 > parse.capacity)
        grow_log();
    void *memory = mem_alloc(size);
    if (!memory)
        longjmp(parse.abandon, 1);
    parse.log[parse.count++] = memory;
    parse.held++;
    return memory;
}

void json_parse_free(void *memory)
{
    if (parse.running && memory) {
        parse.log[parse.count++] = memory;
        parse.held--;
    }
    mem_free(memory);
}

static int compare_addresses(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)*(void *const *)left;
    uintptr_t b = (uintptr_t)*(void *const *)right;

    return (a > b) - (a < b);
}

/* An address that is in the log an odd number of times is still held. */
static void free_held(void)
{
    qsort((void *)parse.log, parse.count, sizeof *parse.log, compare_addresses);
    for (size_t at = 0; at < parse.count; at++) {
        if (at + 1 < parse.count && parse.log[at] == parse.log[at + 1])
            at++;
        else
            mem_free(parse.log[at]);
    }
}

static json_t *finish(json_t *value)
{
    parse.running = false;
    if (parse.log != parse.short_log)
        mem_free((void *)parse.log);
    return value;
}

json_t *json_parse(struct slice text, size_t flags, json_error_t *why)
{
    parse.running = true;
    parse.log = parse.short_log;
    parse.capacity = SHORT_LOG;
    parse.count = parse.held = 0;
    if (setjmp(parse.abandon) == 0)
        return finish(json_loadb((const char *)text.data, text.size, flags, why));
    free_held();
    return finish(NULL);
}
