#include "config/dotenv.h"

#include "base/buf.h"
#include "base/map.h"
#include "config/lookup.h"
#include "config/text_file.h"

#define BLANKS " \t\v\f"
#define UPPER_CASE_NAME "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define ANY_NAME UPPER_CASE_NAME "abcdefghijklmnopqrstuvwxyz.-"

typedef struct {
    MapNode node;
    Link link;
    Assignment given;
} Definition;

typedef struct {
    Arena *arena;
    const char *at; /* In NUL-terminated text whose lines end in LF alone. */
    size_t line;
    List definitions;
    Map by_name;
    size_t expanded; /* Bytes that references have added. A=$A$A doubles them on every line. */
} Parser;

static const char *with_unix_line_ends(Arena *arena, Str text)
{
    Buf converted = {0};
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] != '\r')
            buf_add_char(&converted, text.ptr[i]);
        else if (!str_starts_with(str_skip(text, i), STR("\r\n")))
            buf_add_char(&converted, '\n');
    }
    return buf_finish(&converted, arena).ptr;
}

static Str take(Parser *parser, size_t length)
{
    Str taken = {parser->at, length};
    parser->at += length;
    parser->line += text_line_at(taken, length) - 1;
    return taken;
}

static Str take_while(Parser *parser, const char *set)
{
    return take(parser, strspn(parser->at, set));
}

/* Skips blanks and a comment. False if something else follows on the line. */
static bool finish_line(Parser *parser)
{
    take_while(parser, BLANKS);
    if (*parser->at == '#')
        take(parser, strcspn(parser->at, "\n"));
    return *parser->at == '\n' || *parser->at == '\0';
}

/* The zero Str when neither an earlier line nor the environment sets it. */
static Str value_of(Parser *parser, Str name)
{
    Definition *earlier = MAP_FIND(&parser->by_name, name, Definition, node);
    if (earlier)
        return earlier->given.text;
    return str_from(getenv(arena_copy(parser->arena, name).ptr));
}

/* Takes $NAME, ${NAME} or ${NAME:-fallback} from the front of *raw, if one is there. Only upper
 * case names count, as in Outpost, which leaves a template's $variables alone. */
static bool take_reference(Str *raw, Str *name, Str *fallback)
{
    Str rest = *raw;
    bool braced = str_drop_prefix(&rest, STR("${"));
    if (!braced && !str_drop_prefix(&rest, STR("$")))
        return false;
    *name = (Str){rest.ptr, MIN(strspn(rest.ptr, UPPER_CASE_NAME), rest.len)};
    *fallback = (Str){0};
    rest = str_skip(rest, name->len);

    if (braced && str_drop_prefix(&rest, STR(":-")))
        *fallback = str_cut(&rest, '}');
    else if (braced && !str_drop_prefix(&rest, STR("}")))
        return false;
    if (!name->len || !rest.ptr)
        return false;
    *raw = rest;
    return true;
}

static char unescaped(char c)
{
    return c == 'n' ? '\n' : c == 'r' ? '\r' : c;
}

/* Outside double quotes the only escape is \$, so that a Windows path keeps its backslashes. */
static bool expand(Parser *parser, Str raw, bool quoted, Assignment *given, Error *err)
{
    Buf text = {0};
    while (raw.len && parser->expanded <= MAX_TEXT_FILE_BYTES) {
        Str name, fallback;
        if (take_reference(&raw, &name, &fallback)) {
            Str value = value_of(parser, name);
            if (!value.len && fallback.ptr)
                value = fallback;
            given->has_unset_reference |= !value.ptr;
            parser->expanded += value.len;
            buf_add(&text, value);
        } else if (raw.len > 1 && raw.ptr[0] == '\\' && (quoted || raw.ptr[1] == '$')) {
            buf_add_char(&text, unescaped(raw.ptr[1]));
            raw = str_skip(raw, 2);
        } else {
            buf_add_char(&text, raw.ptr[0]);
            raw = str_skip(raw, 1);
        }
    }
    given->text = buf_finish(&text, parser->arena);
    if (parser->expanded > MAX_TEXT_FILE_BYTES)
        return fail(err, ERR_INVALID, "its $NAME references expand to too much text");
    return true;
}

static bool read_quoted(Parser *parser, Assignment *given, Error *err)
{
    char quote = take(parser, 1).ptr[0];
    size_t length = 0;
    for (const char *text = parser->at; text[length] != quote; length++) {
        if (!text[length])
            return fail(err, ERR_INVALID, "the opening %c is never closed", quote);
        if (text[length] == '\\' && text[length + 1])
            length++;
    }
    Str raw = take(parser, length);
    take(parser, 1);
    if (!finish_line(parser))
        return fail(err, ERR_INVALID, "text follows the closing %c on line %zu", quote,
                    parser->line);

    if (quote == '"')
        return expand(parser, raw, true, given, err);
    given->text = arena_copy(parser->arena, raw);
    return true;
}

static bool read_value(Parser *parser, Assignment *given, Error *err)
{
    take_while(parser, BLANKS);
    if (*parser->at == '"' || *parser->at == '\'')
        return read_quoted(parser, given, err);

    /* A comment needs a blank before it, so that COLOR=#fff has a value. */
    Str line = take(parser, strcspn(parser->at, "\n"));
    const char *end = line.ptr;
    while (end < parser->at && !(*end == '#' && strchr(BLANKS, end[-1])))
        end++;
    Str raw = str_trim((Str){line.ptr, end - line.ptr});
    return text_check_quotes(raw, err) && expand(parser, raw, false, given, err);
}

/* Takes the name and the = or : after it. Empty if the line does not start that way. */
static Str read_name(Parser *parser)
{
    Str name = take_while(parser, ANY_NAME);
    if (take_while(parser, BLANKS).len && str_eq(name, STR("export")))
        name = take_while(parser, ANY_NAME);
    take_while(parser, BLANKS);
    if (*parser->at != '=' && *parser->at != ':')
        return (Str){0};
    take(parser, 1);
    return arena_copy(parser->arena, name);
}

static void define(Parser *parser, Assignment given)
{
    Definition *definition = MAP_FIND(&parser->by_name, given.name, Definition, node);
    if (!definition) {
        definition = ARENA_NEW(parser->arena, Definition);
        map_insert(&parser->by_name, &definition->node, given.name);
        list_push(&parser->definitions, &definition->link);
    }
    definition->given = given;
}

static bool read_lines(Parser *parser, const char *path, Error *err)
{
    for (; *parser->at; take_while(parser, "\n")) {
        if (finish_line(parser))
            continue;
        Assignment given = {.file = path, .line = parser->line, .name = read_name(parser)};
        if (!given.name.len)
            return fail(err, ERR_INVALID, "%s:%zu: expected NAME=value or a # comment", path,
                        given.line);
        if (!read_value(parser, &given, err))
            return assignment_blame(&given, err);
        given.setting = setting_by_variable(given.name);
        define(parser, given);
    }
    return true;
}

bool dotenv_parse(Arena *arena, const char *path, Str text, Assignments *out, Error *err)
{
    Parser parser = {.arena = arena, .at = with_unix_line_ends(arena, text), .line = 1};
    bool ok = read_lines(&parser, path, err);
    map_free(&parser.by_name, NULL);
    *out = (Assignments){0};
    LIST_EACH(definition, &parser.definitions, Definition, link)
        ARENA_APPEND(arena, out->items, out->count, definition->given);
    return ok;
}
