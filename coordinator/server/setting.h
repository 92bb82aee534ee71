/* Reads a YAML map into a struct, by a table of its keys. */
#pragma once

#include "base/yaml.h"

struct setting;

struct reading {
    struct arena *arena;
    const char *folder; /* where relative paths start */
    const struct setting *setting;
    const struct yaml *node;
};

typedef enum err (*setting_reader)(void *member, const struct reading *reading, struct error *err);

/* A table ends with a NULL key. A key that is absent or empty leaves its member as it was. */
struct setting {
    const char *key;
    setting_reader read;
    size_t offset;
    int64_t least, most;         /* of numbers, sizes and durations */
    const struct setting *table; /* of a section */
    const char *const *words;    /* of a choice */
    bool required;
};

/* The map at `reading->node`, by the table of `reading->setting`. */
enum err setting_section(void *target, const struct reading *reading, struct error *err) MUST_CHECK;

/* `const char *`. A whole value `${NAME}` is read from the environment. */
enum err setting_text(void *member, const struct reading *reading, struct error *err) MUST_CHECK;
/* The same, made absolute. */
enum err setting_path(void *member, const struct reading *reading, struct error *err) MUST_CHECK;
/* The same, with http or https. An error does not repeat it, since it may be a secret. */
enum err setting_url(void *member, const struct reading *reading, struct error *err) MUST_CHECK;
enum err setting_texts(void *member, const struct reading *reading, struct error *err) MUST_CHECK;
enum err setting_bool(void *member, const struct reading *reading, struct error *err) MUST_CHECK;
/* An enum, in the order of `words`. */
enum err setting_choice(void *member, const struct reading *reading, struct error *err) MUST_CHECK;
/* These three fill an int64_t. */
enum err setting_int(void *member, const struct reading *reading, struct error *err) MUST_CHECK;
enum err setting_size(void *member, const struct reading *reading, struct error *err) MUST_CHECK;
enum err setting_duration(void *member, const struct reading *reading, struct error *err)
    MUST_CHECK;
