#include "telemetry/prometheus.h"

#include "base/buf.h"
#include "base/encoding.h"

typedef struct {
    Arena *arena;
    Buf text;
    Str bound_labels[BUCKET_COUNT];
} Page;

static const char *const type_names[] = {
    [INSTRUMENT_COUNTER] = "counter",
    [INSTRUMENT_LEVEL] = "gauge",
    [INSTRUMENT_GAUGE] = "gauge",
    [INSTRUMENT_HISTOGRAM] = "histogram",
};

static Str seconds_text(Arena *arena, Micros time)
{
    return arena_printf(arena, "%.16g", (double)time / SECONDS(1));
}

static void add_escaped(Buf *text, Str value)
{
    for (size_t i = 0; i < value.len; i++) {
        char c = value.ptr[i];
        if (c == '\\' || c == '"' || c == '\n')
            buf_add_char(text, '\\');
        buf_add_char(text, c == '\n' ? 'n' : c);
    }
}

static Str labels_text(Arena *arena, const Instrument *instrument, const Labels *labels)
{
    Buf text = {0};
    for (size_t i = 0; i < MAX_LABELS && instrument->labels[i]; i++) {
        buf_printf(&text, "%s%s=\"", i ? "," : "", instrument->labels[i]);
        add_escaped(&text, labels->values[i]);
        buf_add_char(&text, '"');
    }
    return buf_finish(&text, arena);
}

static void add_sample(Page *page, const char *name, const char *suffix, Str labels, Str value)
{
    Str parts[] = {str_from(name),
                   str_from(suffix),
                   labels.len ? STR("{") : STR(""),
                   labels,
                   labels.len ? STR("} ") : STR(" "),
                   value,
                   STR("\n")};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buf_add(&page->text, parts[i]);
}

static void add_histogram(Page *page, const char *name, Str labels, const Point *point)
{
    Arena *arena = page->arena;
    Str comma = labels.len ? STR(",") : STR("");
    int64_t count = 0;
    for (size_t i = 0; i < BUCKET_COUNT; i++) {
        count += point->buckets[i];
        add_sample(page, name, "_bucket", ARENA_CONCAT(arena, labels, comma, page->bound_labels[i]),
                   decimal_encode(arena, count));
    }
    add_sample(page, name, "_sum", labels, seconds_text(arena, point->value));
    add_sample(page, name, "_count", labels, decimal_encode(arena, count));
}

static void add_point(Page *page, const Instrument *instrument, const Point *point)
{
    Arena *arena = page->arena;
    Str labels = labels_text(arena, instrument, &point->labels);
    if (instrument->kind == INSTRUMENT_HISTOGRAM)
        add_histogram(page, instrument->name, labels, point);
    else
        add_sample(
            page, instrument->name, "", labels,
            (instrument->unit == UNIT_TIME ? seconds_text : decimal_encode)(arena, point->value));
}

Str prometheus_text(Arena *arena, const Reading *reading)
{
    Page page = {.arena = arena, .bound_labels[BUCKET_COUNT - 1] = STR("le=\"+Inf\"")};
    for (size_t i = 0; i < COUNT_OF(bucket_bounds); i++)
        page.bound_labels[i] =
            ARENA_CONCAT(arena, STR("le=\""), seconds_text(arena, bucket_bounds[i]), STR("\""));

    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        const Instrument *instrument = &instruments[metric];
        buf_printf(&page.text, "# HELP %s %s\n# TYPE %s %s\n", instrument->name, instrument->help,
                   instrument->name, type_names[instrument->kind]);
        for (size_t i = 0; i < reading->of[metric].count; i++)
            add_point(&page, instrument, &reading->of[metric].points[i]);
    }
    return buf_finish(&page.text, arena);
}
