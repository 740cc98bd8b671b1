#include "destinations/template/time_layout.h"

#include <ctype.h>

typedef enum {
    PART_YEAR,
    PART_YEAR_OF_CENTURY,
    PART_MONTH,
    PART_DAY,
    PART_DAY_OF_YEAR,
    PART_WEEKDAY,
    PART_HOUR,
    PART_CLOCK_HOUR,
    PART_IS_AFTERNOON,
    PART_MINUTE,
    PART_SECOND,
    PART_ZONE, /* Always the first of its names. */
    PART_COUNT,
} Part;

typedef struct {
    Str pattern;
    Part part;
    char padding;             /* Up to the pattern's length. NUL: none. */
    bool abbreviated;         /* To three letters. Then it is no element if a word goes on. */
    const char *const *names; /* What each value is written as, unless it is a number. */
} Element;

#define NAMES(...)                 \
    .names = (const char *const[]) \
    {                              \
        __VA_ARGS__                \
    }

static const char *const months[] = {NULL,      "January",  "February", "March",  "April",
                                     "May",     "June",     "July",     "August", "September",
                                     "October", "November", "December"};
static const char *const weekdays[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                       "Thursday", "Friday", "Saturday"};

/* The first that matches wins, so a pattern comes before any that it starts with. */
static const Element elements[] = {
    {STR_INIT("2006"), PART_YEAR, .padding = '0'},
    {STR_INIT("01"), PART_MONTH, .padding = '0'},
    {STR_INIT("02"), PART_DAY, .padding = '0'},
    {STR_INIT("15"), PART_HOUR, .padding = '0'},
    {STR_INIT("04"), PART_MINUTE, .padding = '0'},
    {STR_INIT("05"), PART_SECOND, .padding = '0'},
    {STR_INIT("03"), PART_CLOCK_HOUR, .padding = '0'},
    {STR_INIT("06"), PART_YEAR_OF_CENTURY, .padding = '0'},
    {STR_INIT("002"), PART_DAY_OF_YEAR, .padding = '0'},
    {STR_INIT("__2"), PART_DAY_OF_YEAR, .padding = ' '},
    {STR_INIT("_2006"), PART_YEAR, .padding = '_'},
    {STR_INIT("_2"), PART_DAY, .padding = ' '},
    {STR_INIT("1"), .part = PART_MONTH},
    {STR_INIT("2"), .part = PART_DAY},
    {STR_INIT("3"), .part = PART_CLOCK_HOUR},
    {STR_INIT("4"), .part = PART_MINUTE},
    {STR_INIT("5"), .part = PART_SECOND},
    {STR_INIT("January"), PART_MONTH, .names = months},
    {STR_INIT("Jan"), PART_MONTH, .names = months, .abbreviated = true},
    {STR_INIT("Monday"), PART_WEEKDAY, .names = weekdays},
    {STR_INIT("Mon"), PART_WEEKDAY, .names = weekdays, .abbreviated = true},
    {STR_INIT("PM"), PART_IS_AFTERNOON, NAMES("AM", "PM")},
    {STR_INIT("pm"), PART_IS_AFTERNOON, NAMES("am", "pm")},
    {STR_INIT("MST"), PART_ZONE, NAMES("UTC")},
    {STR_INIT("-07:00:00"), PART_ZONE, NAMES("+00:00:00")},
    {STR_INIT("-070000"), PART_ZONE, NAMES("+000000")},
    {STR_INIT("-07:00"), PART_ZONE, NAMES("+00:00")},
    {STR_INIT("-0700"), PART_ZONE, NAMES("+0000")},
    {STR_INIT("-07"), PART_ZONE, NAMES("+00")},
    {STR_INIT("Z07:00:00"), PART_ZONE, NAMES("Z")},
    {STR_INIT("Z070000"), PART_ZONE, NAMES("Z")},
    {STR_INIT("Z07:00"), PART_ZONE, NAMES("Z")},
    {STR_INIT("Z0700"), PART_ZONE, NAMES("Z")},
    {STR_INIT("Z07"), PART_ZONE, NAMES("Z")},
};

static const Element *take_element(Str *layout)
{
    for (const Element *element = elements; element < elements + COUNT_OF(elements); element++) {
        Str rest = *layout;
        if (element->pattern.ptr[0] != rest.ptr[0] || !str_drop_prefix(&rest, element->pattern))
            continue;
        if (element->abbreviated && rest.len && islower((unsigned char)rest.ptr[0]))
            continue;
        *layout = rest;
        return element;
    }
    return NULL;
}

static char *put_number(char *out, long value, size_t width, char padding)
{
    size_t digits = 1;
    for (long rest = value; rest >= 10; rest /= 10)
        digits++;
    for (; padding && width > digits; width--)
        *out++ = padding;
    for (size_t i = digits; i > 0; i--, value /= 10)
        out[i - 1] = (char)('0' + value % 10);
    return out + digits;
}

static char *put_element(char *out, const Element *element, int value)
{
    if (!element->names)
        return put_number(out, value, element->pattern.len, element->padding);
    const char *name = element->names[value];
    return mempcpy(out, name, element->abbreviated ? 3 : strlen(name));
}

/* A point or a comma and then all zeros or all nines, with no other digit after them. */
static Str take_fraction(Str *layout)
{
    const char *text = layout->ptr;
    if (layout->len < 2 || (text[0] != '.' && text[0] != ',') || (text[1] != '0' && text[1] != '9'))
        return (Str){0};
    size_t length = 2;
    while (length < layout->len && text[length] == text[1])
        length++;
    if (length < layout->len && isdigit((unsigned char)text[length]))
        return (Str){0};
    *layout = str_skip(*layout, length);
    return (Str){text, length};
}

/* Nines ask for trailing zeros to be dropped, and the point too if nothing is left. */
static char *put_fraction(char *out, Str pattern, long nanoseconds)
{
    char digits[9];
    put_number(digits, nanoseconds, sizeof digits, '0');
    size_t count = MIN(pattern.len - 1, sizeof digits);
    while (pattern.ptr[1] == '9' && count && digits[count - 1] == '0')
        count--;
    if (count)
        *out++ = pattern.ptr[0];
    return mempcpy(out, digits, count);
}

static Str lay_out(Arena *arena, struct timespec split, Str layout, bool *has_fraction)
{
    struct tm utc;
    gmtime_r(&split.tv_sec, &utc);
    const int parts[PART_COUNT] = {
        [PART_YEAR] = utc.tm_year + 1900,
        [PART_YEAR_OF_CENTURY] = (utc.tm_year + 1900) % 100,
        [PART_MONTH] = utc.tm_mon + 1,
        [PART_DAY] = utc.tm_mday,
        [PART_DAY_OF_YEAR] = utc.tm_yday + 1,
        [PART_WEEKDAY] = utc.tm_wday,
        [PART_HOUR] = utc.tm_hour,
        [PART_CLOCK_HOUR] = (utc.tm_hour + 11) % 12 + 1,
        [PART_IS_AFTERNOON] = utc.tm_hour >= 12,
        [PART_MINUTE] = utc.tm_min,
        [PART_SECOND] = utc.tm_sec,
    };

    char *text = arena_alloc(arena, 2 * layout.len + 1); /* No element more than doubles. */
    char *end = text;
    while (layout.len) {
        Str fraction = take_fraction(&layout);
        const Element *element = fraction.len ? NULL : take_element(&layout);
        if (fraction.len) {
            end = put_fraction(end, fraction, split.tv_nsec);
            *has_fraction = true;
        } else if (element) {
            end = put_element(end, element, parts[element->part]);
        } else {
            *end++ = layout.ptr[0];
            layout = str_skip(layout, 1);
        }
    }
    *end = '\0';
    return (Str){text, end - text};
}

/* A thread's webhooks all ask for the same text, until the second changes. */
Str time_layout(Arena *arena, Micros time, Str layout)
{
    enum { LONGEST_KEPT = 32 };
    static _Thread_local struct {
        time_t second;
        size_t layout_length, text_length;
        char layout[LONGEST_KEPT], text[2 * LONGEST_KEPT];
    } last;

    struct timespec split = time_to_timespec(time);
    if (split.tv_sec == last.second && str_eq(layout, (Str){last.layout, last.layout_length}))
        return arena_copy(arena, (Str){last.text, last.text_length});

    bool has_fraction = false;
    Str text = lay_out(arena, split, layout, &has_fraction);
    if (!has_fraction && layout.len && layout.len <= LONGEST_KEPT) {
        last.second = split.tv_sec;
        memcpy(last.layout, layout.ptr, last.layout_length = layout.len);
        memcpy(last.text, text.ptr, last.text_length = text.len);
    }
    return text;
}
