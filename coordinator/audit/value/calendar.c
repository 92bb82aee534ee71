#include "coordinator/audit/value/calendar.h"

#include "base/clock.h"
#include "base/phrase.h"
#include "base/text.h"

#include <time.h>

const char *const time_unit_names[] = {"minute", "hour",    "day",  "week",
                                       "month",  "quarter", "year", NULL};

static const struct {
    int64_t longest_us;
    int months;
} units[] = {
    [UNIT_MINUTE] = {MINUTE_US, 0},   [UNIT_HOUR] = {HOUR_US, 0},
    [UNIT_DAY] = {DAY_US, 0},         [UNIT_WEEK] = {7 * DAY_US, 0},
    [UNIT_MONTH] = {31 * DAY_US, 1},  [UNIT_QUARTER] = {92 * DAY_US, 3},
    [UNIT_YEAR] = {366 * DAY_US, 12},
};

enum time_unit time_unit_named(const char *name)
{
    for (size_t i = 0; time_unit_names[i]; i++)
        if (text_equal(name, time_unit_names[i]))
            return (enum time_unit)i;
    return UNIT_DAY;
}

int64_t time_clamp(int64_t time)
{
    if (time < TIME_FIRST)
        return TIME_FIRST;
    return time > TIME_LAST ? TIME_LAST : time;
}

static struct tm date_of(int64_t wall)
{
    time_t seconds = time_floor(wall, SECOND_US) / SECOND_US;
    struct tm date = {0};

    gmtime_r(&seconds, &date);
    return date;
}

static int64_t floor_wall(enum time_unit unit, int64_t wall)
{
    const int64_t first_monday = 4 * DAY_US;
    int months = units[unit].months;

    if (months == 0)
        return time_floor(wall - first_monday, units[unit].longest_us) + first_monday;

    struct tm date = date_of(wall);
    struct tm first = {
        .tm_year = date.tm_year, .tm_mon = date.tm_mon / months * months, .tm_mday = 1};
    return timegm(&first) * SECOND_US;
}

static int64_t wall_of(const struct calendar *calendar, int64_t time)
{
    return calendar->instants ? zone_wall(calendar->zone, time) : time;
}

int64_t calendar_place(const struct calendar *calendar, int64_t time, bool is_instant)
{
    if (is_instant == calendar->instants)
        return time;
    return is_instant ? zone_wall(calendar->zone, time) : zone_instant(calendar->zone, time);
}

int64_t calendar_instant(const struct calendar *calendar, int64_t time)
{
    return calendar->instants ? time : zone_instant(calendar->zone, time);
}

int64_t calendar_floor(const struct calendar *calendar, int64_t time)
{
    int64_t held = time_clamp(time);
    int64_t wall = wall_of(calendar, held);
    int64_t start = floor_wall(calendar->unit, wall);

    /* An hour that the clocks repeat is two periods. */
    if (calendar->unit < UNIT_DAY)
        return held - (wall - start);
    return calendar_place(calendar, start, false);
}

int64_t calendar_next(const struct calendar *calendar, int64_t start)
{
    int64_t step = units[calendar->unit].longest_us;
    int64_t next = calendar_floor(calendar, start + step);

    /* A period in which the clocks went back outlasts the step. */
    if (next <= start)
        next = calendar_floor(calendar, start + step + (step / 2));
    return next > start ? next : start + step;
}

bool calendar_has(const struct calendar *calendar, int64_t start)
{
    if (calendar->instants || calendar->unit >= UNIT_DAY)
        return true;
    return zone_wall(calendar->zone, zone_instant(calendar->zone, start)) == start;
}

const char *calendar_label(struct arena *arena, const struct calendar *calendar, int64_t start)
{
    if (start == TIME_NULL)
        return "no period";

    struct tm date = date_of(wall_of(calendar, start));
    const char *day =
        phrase(arena, "%04d-%02d-%02d", date.tm_year + 1900, date.tm_mon + 1, date.tm_mday);
    return calendar->unit >= UNIT_DAY
               ? day
               : phrase(arena, "%s %02d:%02d", day, date.tm_hour, date.tm_min);
}

/* The whole of a date, or the microsecond of a time. */
static bool read_edge(struct span *span, const struct calendar *calendar, const char *text)
{
    int64_t time;
    bool zoned;

    if (!clock_parse(&time, &zoned, text))
        return false;
    span->start = calendar_place(calendar, time, zoned);
    span->end =
        strchr(text, ':') ? span->start + 1 : calendar_place(calendar, time + DAY_US, zoned);
    return true;
}

enum err calendar_window(struct span *span, const struct calendar *calendar, const char *window,
                         struct error *err)
{
    const char *dots = strstr(window, "..");
    struct span last = {0};
    ARENA(scratch);

    const char *from = dots ? arena_copy(&scratch, window, (size_t)(dots - window)) : window;
    TRY_ALLOC(from);
    if (!read_edge(span, calendar, from) || (dots && !read_edge(&last, calendar, dots + 2))) {
        error_format(err, ERR_INVALID, "the window '%s' is not FROM[..TO]", window);
        return error_set_hint(
            err, "write dates or times, such as 2026-03-01..2026-03-07 or 2026-03-01T10:00");
    }
    if (dots && last.start != span->start)
        span->end = strchr(dots, ':') ? last.start : last.end;
    else if (dots && !strchr(dots, ':'))
        span->end = last.end;
    if (span->end <= span->start)
        return error_set(err, ERR_INVALID, "the window '%s' ends before it begins", window);
    return OK;
}
