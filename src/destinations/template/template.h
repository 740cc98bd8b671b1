/* template.h: the part of Go's text/template that signatures need; docs/webhooks.md lists it.
 * Names and types are checked when a template is parsed, in every branch, so rendering can fail
 * only on an index that is out of range, or by making too much text.
 * Threads: a Template is read-only, so any thread may share it. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

typedef struct Template Template;

/* Bits, so that a set of them can say what a function accepts. */
typedef enum {
    VALUE_TEXT = 1,
    VALUE_INT = 2,
    VALUE_BOOL = 4,
    VALUE_TIME = 8,
    VALUE_LIST = 16,
} ValueType;

typedef struct {
    ValueType type;
    union {
        Str text;
        int64_t number;
        bool truth;
        Micros time;
        StrList list;
    };
} Value;

#define TEXT_VALUE(x) ((Value){.type = VALUE_TEXT, .text = (x)})
#define INT_VALUE(x) ((Value){.type = VALUE_INT, .number = (x)})
#define BOOL_VALUE(x) ((Value){.type = VALUE_BOOL, .truth = (x)})
#define TIME_VALUE(x) ((Value){.type = VALUE_TIME, .time = (x)})
#define LIST_VALUE(x) ((Value){.type = VALUE_LIST, .list = (x)})

typedef struct {
    const char *name; /* Without the dot. */
    ValueType type;
} TemplateField;

/* `fields` ends at one with no name. The template lives in the arena and borrows the source. */
MUST_USE bool template_parse(Arena *arena, Str source, const TemplateField *fields,
                             const Template **out, Error *err);

/* `values` has one for each field, in their order. The output is the parts laid end to end; they
 * point into the values, so a large one is never copied. */
MUST_USE bool template_render_parts(const Template *template, Arena *arena, const Value *values,
                                    StrList *parts, Error *err);
MUST_USE bool template_render(const Template *template, Arena *arena, const Value *values,
                              Str *text, Error *err);

/* Whether the template is that one field and nothing else. */
bool template_is_field(const Template *template, size_t field);
