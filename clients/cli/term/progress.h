/* What the user sees, on standard error, while a job runs; and Ctrl-C during that time. */
#pragma once

#include "base/macros.h"

#include <signal.h>
#include <weir/weir.h>

struct progress {
    weir_client *weir;
    /* Set by progress_begin(). */
    bool terminal, drawn;
    int64_t began, last_line;
    struct sigaction before;
};

/* Until progress_end(), a first Ctrl-C only ends the wait, so that the job's id can be told. */
void progress_begin(struct progress *progress);
void progress_end(struct progress *progress);
/* Whether there was such a Ctrl-C. The program should then end by that signal, once it has said
 * what it has to, so that a script around it stops too. */
bool progress_interrupted(void);
