#include "clients/cli/term/progress.h"

#include "base/clock.h"
#include "clients/cli/term/page.h"
#include "clients/cli/term/words.h"

#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"
#define LOG_FIRST_US (5 * SECOND_US)
#define LOG_EVERY_US (30 * SECOND_US)
enum { BAR_CELLS = 20, USUAL_COLUMNS = 80 };

static volatile sig_atomic_t interrupted;

static void on_interrupt(int number)
{
    (void)number;
    interrupted = 1;
}

bool progress_interrupted(void)
{
    return interrupted;
}

static size_t terminal_columns(void)
{
    struct winsize size;

    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col
                                                                           : USUAL_COLUMNS;
}

/* One line that is drawn over and over, and so must not wrap. */
static void draw(struct page *page, int64_t elapsed_us, const char *doing, long long done,
                 long long total)
{
    struct page line = {0};

    for (long long cell = 0; total > 0 && cell < BAR_CELLS; cell++)
        page_put(&line, PLAIN, "%s",
                 (double)cell < BAR_CELLS * (double)done / (double)total ? "█" : "░");
    if (total > 0)
        page_put(&line, PLAIN, " %lld/%lld  ", done, total);
    page_put(&line, PLAIN, "%lld s  %s", (long long)(elapsed_us / SECOND_US), doing);
    const char *text = buf_text(&line.text);
    buf_add_text(&page->text, ERASE_LINE);
    page_put(page, DIM, "%.*s", (int)page_fit(text, terminal_columns() - 1), text);
    page_free(&line);
}

static int on_progress(void *context, const char *job, const char *doing, long long done,
                       long long total)
{
    struct progress *progress = context;
    int64_t now = clock_monotonic();
    PAGE(page, STDERR_FILENO);
    ERROR(ignored);

    if (interrupted)
        return 1;
    if (progress->terminal) {
        draw(&page, now - progress->began, doing, done, total);
        progress->drawn = true;
    } else if (now - progress->last_line >= LOG_EVERY_US) {
        page_put(&page, PLAIN, "job %s, after %s: %s", job,
                 words_duration((now - progress->began) / MILLISECOND_US).text, doing);
        if (total > 0)
            page_put(&page, PLAIN, " (%lld of %lld)", done, total);
        page_end_line(&page);
        progress->last_line = now;
    }
    page_flush(&page, STDERR_FILENO, &ignored);
    return 0;
}

void progress_begin(struct progress *progress)
{
    struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};

    progress->terminal = isatty(STDERR_FILENO);
    progress->began = clock_monotonic();
    progress->last_line = progress->began + LOG_FIRST_US - LOG_EVERY_US;
    sigaction(SIGINT, NULL, &progress->before);
    if (progress->before.sa_handler != SIG_IGN)
        sigaction(SIGINT, &action, NULL);
    weir_on_progress(progress->weir, on_progress, progress);
}

void progress_end(struct progress *progress)
{
    PAGE(page, STDERR_FILENO);
    ERROR(ignored);

    weir_on_progress(progress->weir, NULL, NULL);
    sigaction(SIGINT, &progress->before, NULL);
    if (progress->drawn)
        buf_add_text(&page.text, ERASE_LINE);
    page_flush(&page, STDERR_FILENO, &ignored);
}
