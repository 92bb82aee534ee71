#include "coordinator/server/setting.h"

#include "base/clock.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

static enum err check_keys(const struct reading *reading, struct error *err)
{
    text_list known = {0};

    for (const struct setting *setting = reading->setting->table; setting->key; setting++)
        TRY_ALLOC(VEC_PUSH(reading->arena, &known, setting->key));
    TRY_ALLOC(VEC_PUSH(reading->arena, &known, NULL));
    return yaml_check_keys(reading->node, known.items, err);
}

enum err setting_section(void *target, const struct reading *reading, struct error *err)
{
    TRY(check_keys(reading, err));
    for (const struct setting *setting = reading->setting->table; setting->key; setting++) {
        const struct reading member = {reading->arena, reading->folder, setting,
                                       yaml_member(reading->node, setting->key)};

        if (member.node && member.node->kind != YAML_NULL)
            TRY(setting->read((char *)target + setting->offset, &member, err));
        else if (setting->required)
            return yaml_fail(reading->node, err, "'%s' is missing", setting->key);
    }
    return OK;
}

enum err setting_text(void *member, const struct reading *reading, struct error *err)
{
    const char **text = member;
    const char *variable;

    TRY(yaml_text(text, reading->node, err));
    if (text_starts_with(*text, "${") && text_ends_with(*text, "}")) {
        TRY_ALLOC(variable = arena_copy(reading->arena, *text + 2, strlen(*text) - strlen("${}")));
        *text = getenv(variable);
        if (!*text)
            return yaml_fail(reading->node, err, "the environment has no variable %s", variable);
    }
    if (!**text)
        return yaml_fail(reading->node, err, "'%s' is empty", reading->setting->key);
    return OK;
}

enum err setting_path(void *member, const struct reading *reading, struct error *err)
{
    const char **path = member;

    TRY(setting_text(path, reading, err));
    if (**path != '/')
        TRY_ALLOC(*path = arena_printf(reading->arena, "%s/%s", reading->folder, *path));
    return OK;
}

enum err setting_url(void *member, const struct reading *reading, struct error *err)
{
    const char **url = member;

    TRY(setting_text(url, reading, err));
    if (strncasecmp(*url, "http://", strlen("http://")) != 0 &&
        strncasecmp(*url, "https://", strlen("https://")) != 0)
        return yaml_fail(reading->node, err, "'%s' must start with http:// or https://",
                         reading->setting->key);
    return OK;
}

enum err setting_texts(void *member, const struct reading *reading, struct error *err)
{
    return yaml_texts(member, reading->arena, reading->node, err);
}

enum err setting_bool(void *member, const struct reading *reading, struct error *err)
{
    return yaml_bool(member, reading->node, err);
}

enum err setting_choice(void *member, const struct reading *reading, struct error *err)
{
    return yaml_choice(member, reading->node, reading->setting->words, err);
}

enum err setting_int(void *member, const struct reading *reading, struct error *err)
{
    return yaml_int(member, reading->node, reading->setting->least, reading->setting->most, err);
}

static bool parse_size(int64_t *bytes, const char *text)
{
    static const struct {
        const char *name;
        int64_t bytes;
    } units[] = {{"", 1},
                 {"B", 1},
                 {"kB", 1000},
                 {"MB", 1000000},
                 {"GB", 1000000000},
                 {"TB", 1000000000000},
                 {"KiB", 1 << 10},
                 {"MiB", 1 << 20},
                 {"GiB", 1 << 30},
                 {"TiB", INT64_C(1) << 40}};
    char *unit;
    long long number = strtoll(text, &unit, 10);

    for (size_t i = 0; i < COUNT_OF(units) && unit != text; i++)
        if (strcasecmp(unit + strspn(unit, " "), units[i].name) == 0)
            return !__builtin_mul_overflow(number, units[i].bytes, bytes);
    return false;
}

enum err setting_size(void *member, const struct reading *reading, struct error *err)
{
    const struct setting *setting = reading->setting;
    int64_t *bytes = member;
    const char *text;

    TRY(setting_text(&text, reading, err));
    if (!parse_size(bytes, text))
        return yaml_fail(reading->node, err, "'%s' must be a size such as 64MiB or 2GB, not '%s'",
                         setting->key, text);
    if (*bytes < setting->least || *bytes > setting->most)
        return yaml_fail(reading->node, err, "'%s' must be from %" PRId64 " to %" PRId64 " bytes",
                         setting->key, setting->least, setting->most);
    return OK;
}

enum err setting_duration(void *member, const struct reading *reading, struct error *err)
{
    const struct setting *setting = reading->setting;
    int64_t *duration_us = member;

    TRY(yaml_duration(duration_us, reading->node, err));
    if (*duration_us < setting->least || *duration_us > setting->most)
        return yaml_fail(reading->node, err, "'%s' must be from %" PRId64 "ms to %" PRId64 "d",
                         setting->key, setting->least / MILLISECOND_US, setting->most / DAY_US);
    return OK;
}
