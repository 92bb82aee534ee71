/* One function for each parser. Any answer will do; a crash, a leak or a hang is the finding. */
#pragma once

#include "base/arena.h"

struct fuzz_target {
    const char *name; /* also of its folder in corpus/ */
    /* `input` has a NUL after it only if `takes_text`. OK means that it was accepted. */
    enum err (*run)(struct arena *arena, struct slice input, struct error *err);
    bool takes_text;
};

/* Ends with a NULL name. */
extern const struct fuzz_target fuzz_targets[];

enum err fuzz_run(const struct fuzz_target *target, struct slice input, struct error *err);

/* A folder that lasts until the program ends. */
const char *fuzz_folder(void);
enum err fuzz_contract(struct arena *arena, struct slice input, struct error *err);
