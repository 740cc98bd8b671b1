/* json.h: reading and writing JSON in an arena, on yyjson. Nothing here needs freeing. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/strmap.h"

#include <yyjson.h>

#define JSON_MAX_DEPTH 512

/* Reading. Numbers keep their spelling, as yyjson's "raw" type. Every function takes NULL as a
 * value that is absent. */
typedef yyjson_val Json;

/* On failure the message is "invalid JSON", and the detail says what and where. */
MUST_USE bool json_parse(Arena *arena, Str text, Json **root, Error *err);
/* For JSON that Postern has checked before. Empty text gives NULL. */
Json *json_parse_own(Arena *arena, Str text);

typedef struct {
    Str text;
    Json *root; /* NULL unless it has been parsed, and is sound. */
} JsonText;

/* Parses objects that lie within one text, from first to last, without being told where they end.
 */
typedef struct {
    Arena *arena;
    Str text;
    char *copy;
    yyjson_alc *heap; /* It keeps the array of values that yyjson has grown, for the next. */
} JsonSeries;

JsonSeries json_series_begin(Arena *arena, Str text);
JsonText json_series_take(JsonSeries *series, const char *start); /* Of no use if it has no root. */
void json_series_end(JsonSeries *series);                         /* What it gave stays valid. */

Str json_str(Json *value);        /* NUL-terminated. The zero Str unless it is a string. */
bool json_is_absent(Json *value); /* Or null. */
bool json_is_number(Json *value);
double json_number(Json *value);
MUST_USE bool json_to_int(Json *value, int64_t *out); /* False unless written as a whole number. */
Str json_text(Arena *arena, Json *value);             /* Written out again, compactly. */

/* A member by name, as Outpost finds it: case is ignored, and the last of several wins. */
Json *json_field(Json *object, const char *name);
/* The exact bytes of that member's value within `text`, which `root` was parsed from. */
Str json_field_source(Json *root, Str text, const char *name);

/* Typed members of a request. One that is absent or null leaves *out alone. */
MUST_USE bool json_read_str(Json *object, const char *name, Str *out, Error *err);
MUST_USE bool json_read_bool(Json *object, const char *name, bool *out, Error *err);
MUST_USE bool json_read_time(Json *object, const char *name, Micros *out, Error *err);
/* Fails as "invalid JSON", saying that `name` must be `expected`. */
MUST_USE bool json_fail_type(Error *err, const char *name, const char *expected);

/* For values that Postern wrote itself. They copy the text; anything but a string reads as empty.
 */
StrMap json_to_strmap(Arena *arena, Json *object);
StrList json_to_strlist(Arena *arena, Json *array);

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are names to declare. */
#define JSON_EACH_ITEM(item, array)                                              \
    for (yyjson_arr_iter item##_at = yyjson_arr_iter_with(array); item##_at.cur; \
         item##_at.cur = NULL)                                                   \
        for (Json * item; (item = yyjson_arr_iter_next(&item##_at));)
#define JSON_EACH_MEMBER(key, value, object)                                    \
    for (yyjson_obj_iter key##_at = yyjson_obj_iter_with(object); key##_at.cur; \
         key##_at.cur = NULL)                                                   \
        for (Json * key, *value; (key = yyjson_obj_iter_next(&key##_at)) && (value = key + 1);)
/* NOLINTEND(bugprone-macro-parentheses) */
