#include "coordinator/server/command.h"

#include "base/text.h"

#include <stdio.h>

enum { OPTION_COLUMN = 28 };

const char *invocation_option(const struct invocation *invocation, const char *name)
{
    const char *value = NULL;

    VEC_EACH(option, &invocation->options)
        if (text_equal(option->name, name))
            value = option->value;
    return value;
}

/* `typed` is `--name` or `--name=value`. */
static const struct option_spec *find_option(const struct command *command, const char *typed)
{
    struct slice name = slice_of(typed + 2, strcspn(typed, "=") - 2);

    if (!text_starts_with(typed, "--"))
        return NULL;
    for (const struct option_spec *spec = command->options; spec && spec->name; spec++)
        if (slice_equal(slice_text(spec->name), name))
            return spec;
    return NULL;
}

/* Leaves `*words` on the last word that it used. */
static enum err parse_option(struct invocation *invocation, const struct command *command,
                             char *const **words, struct error *err)
{
    const char *typed = **words;
    const struct option_spec *spec = find_option(command, typed);
    const char *equals = strchr(typed, '=');
    const char *value = "";

    if (!spec)
        return error_set(err, ERR_INVALID, "%s has no option %s", command->name, typed);
    if (spec->value)
        value = equals ? equals + 1 : *++*words;
    else if (equals)
        return error_set(err, ERR_INVALID, "--%s takes no value", spec->name);
    if (spec->value && (!value || !*value))
        return error_set(err, ERR_INVALID, "--%s needs a value: %s", spec->name, spec->value);
    TRY_ALLOC(VEC_PUSH(invocation->arena, &invocation->options,
                       (struct given_option){spec->name, value}));
    return OK;
}

static size_t count_words(const char *text)
{
    size_t count = *text != '\0';

    for (; *text; text++)
        count += *text == ' ';
    return count;
}

enum err command_parse(struct invocation *invocation, const struct command *command,
                       char *const *words, struct error *err)
{
    for (; *words; words++) {
        if (**words == '-')
            TRY(parse_option(invocation, command, &words, err));
        else if (**words)
            TRY_ALLOC(VEC_PUSH(invocation->arena, &invocation->operands, *words));
    }
    if (invocation->operands.count != count_words(command->operands))
        return error_set(err, ERR_INVALID, "%s takes %s", command->name,
                         *command->operands ? command->operands : "no arguments");
    return OK;
}

void command_print_help(const struct command *command)
{
    printf("Usage: weir-server %s %s\n\n%s\n%s", command->name, command->operands, command->summary,
           command->options ? "\nOptions:\n" : "");
    for (const struct option_spec *spec = command->options; spec && spec->name; spec++) {
        int width = printf("  --%s %s", spec->name, spec->value ? spec->value : "");

        printf("%*s %s\n", width < OPTION_COLUMN ? OPTION_COLUMN - width : 0, "", spec->help);
    }
}
