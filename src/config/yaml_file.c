#include "config/yaml_file.h"

#include "base/map.h"
#include "config/lookup.h"
#include "config/text_file.h"

#include <yaml.h>

#define MAX_DEPTH 32
#define MAX_NODES 20000
#define NO_BREAK_SPACE STR("\xc2\xa0")

typedef struct {
    Arena *arena;
    const char *path;
    Str text;
    yaml_document_t document;
    size_t visits; /* Through aliases, a small file can stand for a huge one. */
    Assignment *items;
    size_t count;
} Reader;

typedef struct {
    MapNode node; /* Keyed by its name. */
    size_t line;
    const yaml_node_t *owner, *value;
} Member;

/* The members of a mapping, with those that its merge keys bring in. */
typedef struct {
    Member **items;
    size_t count;
    Map by_name;
} Members;

static bool fail_at(const Reader *reader, yaml_mark_t mark, const char *problem, Error *err)
{
    return fail(err, ERR_INVALID, "%s:%zu: %s", reader->path, mark.line + 1, problem);
}

static bool is_indented_with_tab(Str text, size_t line)
{
    while (--line)
        str_cut(&text, '\n');
    return text.len && text.ptr[strspn(text.ptr, " ")] == '\t';
}

/* Text copied from a web page has them, and to YAML they are letters. Gives 0 if there is none. */
static size_t line_with_no_break_space(Str text, size_t last_line)
{
    for (size_t line = 1; line <= last_line && text.len; line++) {
        const char *start = str_cut(&text, '\n').ptr;
        Str unquoted = {start, strcspn(start, "#\"'\n")};
        if (str_contains(unquoted, NO_BREAK_SPACE))
            return line;
    }
    return 0;
}

static bool fail_no_break_space(const Reader *reader, size_t line, Error *err)
{
    return fail(err, ERR_INVALID,
                "%s:%zu: invalid YAML: replace its no-break space with a plain one", reader->path,
                line);
}

/* libyaml's messages are fixed texts, so they cannot quote a secret. */
static bool fail_syntax(const Reader *reader, const yaml_parser_t *parser, Error *err)
{
    size_t line = parser->error == YAML_READER_ERROR
                      ? text_line_at(reader->text, parser->problem_offset)
                      : parser->problem_mark.line + 1;
    if (is_indented_with_tab(reader->text, line))
        return fail(err, ERR_INVALID, "%s:%zu: invalid YAML: indent with spaces, not tabs",
                    reader->path, line);
    size_t pasted_line = line_with_no_break_space(reader->text, line);
    if (pasted_line)
        return fail_no_break_space(reader, pasted_line, err);
    if (parser->context)
        return fail(err, ERR_INVALID, "%s:%zu: invalid YAML: %s (%s, line %zu)", reader->path, line,
                    parser->problem, parser->context, parser->context_mark.line + 1);
    return fail(err, ERR_INVALID, "%s:%zu: invalid YAML: %s", reader->path, line, parser->problem);
}

static Str scalar_text(const yaml_node_t *node)
{
    return (Str){(const char *)node->data.scalar.value, node->data.scalar.length};
}

static bool is_unquoted(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
}

static bool is_plain(const yaml_node_t *node, Str word)
{
    return is_unquoted(node) && str_eq_fold(scalar_text(node), word);
}

static bool is_null(const yaml_node_t *node)
{
    return !node || is_plain(node, STR("")) || is_plain(node, STR("~")) ||
           is_plain(node, STR("null"));
}

static Str copy_scalar(Reader *reader, const yaml_node_t *node)
{
    return arena_copy(reader->arena, is_null(node) ? STR("") : scalar_text(node));
}

/* YAML has words for booleans that variables lack. */
static Str boolean_text(Reader *reader, const yaml_node_t *node)
{
    if (is_plain(node, STR("yes")) || is_plain(node, STR("y")) || is_plain(node, STR("on")))
        return STR("true");
    if (is_plain(node, STR("no")) || is_plain(node, STR("n")) || is_plain(node, STR("off")))
        return STR("false");
    return copy_scalar(reader, node);
}

static bool visit(Reader *reader, int index, const yaml_node_t **node, Error *err)
{
    enum { BYTES_PER_VISIT = 256 }; /* So that repeating a long scalar counts for more. */
    *node = yaml_document_get_node(&reader->document, index);
    reader->visits++;
    if ((*node)->type == YAML_SCALAR_NODE)
        reader->visits += scalar_text(*node).len / BYTES_PER_VISIT;
    if (reader->visits > 2 * MAX_NODES)
        return fail_at(reader, (*node)->start_mark, "aliases expand to too many values", err);
    if (is_unquoted(*node) && !text_check_quotes(scalar_text(*node), err))
        return fail_within(err, "%s:%zu", reader->path, (*node)->start_mark.line + 1);
    return true;
}

static bool collect(Reader *reader, const yaml_node_t *mapping, int depth, Members *members,
                    Error *err);

static bool merge(Reader *reader, const yaml_node_t *source, int depth, Members *members,
                  Error *err)
{
    if (depth > MAX_DEPTH)
        return fail_at(reader, source->start_mark, "<< merges are nested too deeply", err);
    if (source->type == YAML_MAPPING_NODE)
        return collect(reader, source, depth, members, err);
    if (source->type != YAML_SEQUENCE_NODE)
        return fail_at(reader, source->start_mark, "<< can merge only mappings", err);

    for (const yaml_node_item_t *item = source->data.sequence.items.start;
         item < source->data.sequence.items.top; item++) {
        const yaml_node_t *next;
        if (!visit(reader, *item, &next, err) || !merge(reader, next, depth + 1, members, err))
            return false;
    }
    return true;
}

/* The first member with a name wins, which is why merges are collected last. */
static bool add_member(Reader *reader, const yaml_node_t *owner, const yaml_node_t *key,
                       const yaml_node_t *value, Members *members, Error *err)
{
    if (key->type != YAML_SCALAR_NODE)
        return fail_at(reader, key->start_mark,
                       "a key must be text; put a value that starts with {{ in quotes", err);
    size_t line = key->start_mark.line + 1;
    Str name = arena_copy(reader->arena, scalar_text(key));
    if (str_contains(name, NO_BREAK_SPACE))
        return fail_no_break_space(reader, line, err);
    Member *member = MAP_FIND(&members->by_name, name, Member, node);
    if (member && member->owner == owner && member->value != value)
        return fail(err, ERR_INVALID, "%s:%zu: %s is already set on line %zu", reader->path, line,
                    name.ptr, member->line);
    if (member)
        return true;

    member = ARENA_NEW(reader->arena, Member);
    *member = (Member){.line = line, .owner = owner, .value = value};
    map_insert(&members->by_name, &member->node, name);
    ARENA_APPEND(reader->arena, members->items, members->count, member);
    return true;
}

static bool collect(Reader *reader, const yaml_node_t *mapping, int depth, Members *members,
                    Error *err)
{
    const yaml_node_t **merges = NULL;
    size_t merge_count = 0;
    for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
         pair < mapping->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key, *value;
        if (!visit(reader, pair->key, &key, err) || !visit(reader, pair->value, &value, err))
            return false;
        if (is_plain(key, STR("<<")))
            ARENA_APPEND(reader->arena, merges, merge_count, value);
        else if (!add_member(reader, mapping, key, value, members, err))
            return false;
    }
    for (size_t i = 0; i < merge_count; i++)
        if (!merge(reader, merges[i], depth + 1, members, err))
            return false;
    return true;
}

static bool members_of(Reader *reader, const yaml_node_t *mapping, Members *members, Error *err)
{
    *members = (Members){0};
    bool ok = collect(reader, mapping, 0, members, err);
    map_free(&members->by_name, NULL);
    return ok;
}

static bool read_list(Reader *reader, const yaml_node_t *sequence, Assignment *given, Error *err)
{
    given->shape = SHAPE_LIST;
    for (const yaml_node_item_t *item = sequence->data.sequence.items.start;
         item < sequence->data.sequence.items.top; item++) {
        const yaml_node_t *node;
        if (!visit(reader, *item, &node, err))
            return false;
        if (node->type == YAML_SCALAR_NODE)
            ARENA_APPEND(reader->arena, given->items.items, given->items.count,
                         copy_scalar(reader, node));
        else
            given->shape = SHAPE_NESTED;
    }
    return true;
}

static bool read_map(Reader *reader, const yaml_node_t *mapping, Assignment *given, Error *err)
{
    Members members;
    if (!members_of(reader, mapping, &members, err))
        return false;
    given->shape = SHAPE_MAP;
    StrPair *pairs = ARENA_ARRAY(reader->arena, StrPair, members.count);
    for (size_t i = 0; i < members.count; i++) {
        const Member *member = members.items[i];
        if (member->value->type == YAML_SCALAR_NODE)
            pairs[i] = (StrPair){member->node.key, copy_scalar(reader, member->value)};
        else
            given->shape = SHAPE_NESTED;
    }
    given->pairs = strmap_from_pairs(pairs, members.count);
    return true;
}

static bool read_value(Reader *reader, const yaml_node_t *node, Assignment *given, Error *err)
{
    const Setting *setting = given->setting;
    if (node->type == YAML_SCALAR_NODE) {
        bool is_boolean = setting && (setting->type == TYPE_BOOL || setting->type == TYPE_TURN_OFF);
        given->text = is_boolean ? boolean_text(reader, node) : copy_scalar(reader, node);
        return true;
    }
    if (!setting || !setting_has_value(setting)) {
        given->shape = SHAPE_NESTED; /* Nothing will parse it, so nothing in it can be wrong. */
        return true;
    }
    return (node->type == YAML_SEQUENCE_NODE ? read_list : read_map)(reader, node, given, err);
}

/* Descends only where the table has keys, so a cycle of aliases cannot trap it. */
static bool read_section(Reader *reader, Str prefix, const yaml_node_t *mapping, Error *err)
{
    Members members;
    if (!members_of(reader, mapping, &members, err))
        return false;
    for (size_t i = 0; i < members.count; i++) {
        const Member *member = members.items[i];
        if (is_null(member->value))
            continue;
        Str key = ARENA_CONCAT(reader->arena, prefix, member->node.key);
        Assignment given = {.name = key, .file = reader->path, .line = member->line};
        if (!setting_is_section(key)) {
            given.setting = setting_by_key(key);
            if (!read_value(reader, member->value, &given, err))
                return false;
            ARENA_APPEND(reader->arena, reader->items, reader->count, given);
        } else if (member->value->type != YAML_MAPPING_NODE) {
            error_set(err, ERR_INVALID, "must have \"key: value\" lines indented under it");
            return assignment_blame(&given, err);
        } else if (!read_section(reader, ARENA_CONCAT(reader->arena, key, STR(".")), member->value,
                                 err)) {
            return false;
        }
    }
    return true;
}

/* libyaml takes quadratic time over deep nesting and over many anchors, so the file is measured
 * before it is loaded. */
static bool check_size(Reader *reader, yaml_parser_t *parser, Error *err)
{
    int depth = 0;
    for (size_t nodes = 0;; nodes++) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event))
            return fail_syntax(reader, parser, err);
        yaml_event_type_t type = event.type;
        yaml_mark_t mark = event.start_mark;
        yaml_event_delete(&event);

        depth += type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
        depth -= type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
        if (type == YAML_STREAM_END_EVENT)
            return true;
        if (depth > MAX_DEPTH)
            return fail_at(reader, mark, "the YAML is nested too deeply", err);
        if (nodes > MAX_NODES)
            return fail_at(reader, mark, "the YAML has too many values", err);
    }
}

static bool read_root(Reader *reader, const yaml_node_t *root, Error *err)
{
    if (is_null(root))
        return true;
    if (reader->count)
        return fail_at(reader, root->start_mark,
                       "a second YAML document starts here; remove the --- before it", err);
    if (root->type != YAML_MAPPING_NODE)
        return fail_at(reader, root->start_mark,
                       "expected YAML \"key: value\" lines; a file of NAME=value lines needs a "
                       "name that ends in .env",
                       err);
    return read_section(reader, STR(""), root, err);
}

static bool read_documents(Reader *reader, yaml_parser_t *parser, Error *err)
{
    bool ok = true;
    for (bool more = true; ok && more;) {
        if (!yaml_parser_load(parser, &reader->document))
            return fail_syntax(reader, parser, err);
        const yaml_node_t *root = yaml_document_get_root_node(&reader->document);
        more = root != NULL;
        ok = read_root(reader, root, err);
        yaml_document_delete(&reader->document);
    }
    return ok;
}

static bool run_pass(Reader *reader, bool (*pass)(Reader *, yaml_parser_t *, Error *), Error *err)
{
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        panic("out of memory");
    yaml_parser_set_input_string(&parser, (const unsigned char *)reader->text.ptr,
                                 reader->text.len);
    bool ok = pass(reader, &parser, err);
    yaml_parser_delete(&parser);
    return ok;
}

bool yaml_file_parse(Arena *arena, const char *path, Str text, Assignments *out, Error *err)
{
    Reader reader = {.arena = arena, .path = path, .text = text};
    if (!run_pass(&reader, check_size, err) || !run_pass(&reader, read_documents, err))
        return false;
    *out = (Assignments){reader.items, reader.count};
    return true;
}
