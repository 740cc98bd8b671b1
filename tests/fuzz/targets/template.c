/* A signature's template. */
#include "target.h"

#include "destinations/template/template.h"

FUZZ_SEEDS(
    STR_INIT("t={{.Timestamp.Unix}}{{range .Signatures}},v1={{.}}{{$.Body}}{{end}}"),
    STR_INIT("a {{- /* c */ -}} {{.Signatures | join \",\" | upper}}{{len .Body}}{{`}}`}}"),
    STR_INIT("{{if and (lt 1 0x2) (not .Body)}}a{{else if eq .Body \"\\u00e9\\x41\"}}b{{else}}"
             "{{slice .Body 1 3 | lower}}{{end}}{{index .Signatures 1}}"),
    STR_INIT("{{printf \"%-8s %05d %q %x %v%%\" .Body -7 .Body .Body .Timestamp}}"),
    STR_INIT("{{.Timestamp.UTC.Format \"Mon Jan _2 002 03:04:05.999 PM Z07:00 MST 2006\"}}"));

static const TemplateField fields[] = {
    {"Body", VALUE_TEXT}, {"Timestamp", VALUE_TIME}, {"Signatures", VALUE_LIST}, {0}};
static const Str signatures[] = {STR_INIT("aa"), STR_INIT("bb")};
static const Value values[] = {
    {VALUE_TEXT, .text = STR_INIT("{\"É\":1}\n\xff")},
    {VALUE_TIME, .time = 1709651229012340},
    {VALUE_LIST, .list = {signatures, COUNT_OF(signatures)}},
};

static bool was_cut_short(const Error *err)
{
    return str_contains(str_from(err->message), STR("too much text"));
}

static bool renders(Arena *arena, Str source, Str *text, Error *err)
{
    const Template *template;
    if (!template_parse(arena, source, fields, &template, err))
        return false;
    if (template_render(template, arena, values, text, err))
        return true;
    /* All other faults are found at start-up. */
    HOLDS(was_cut_short(err) || str_contains(source, STR("index")) ||
          str_contains(source, STR("slice")));
    return false;
}

bool fuzz_target(Arena *arena, Str input)
{
    Str text, again;
    Error err = {0};
    if (!renders(arena, input, &text, &err))
        return REFUSED(err);
    HOLDS(str_contains(input, STR("{{")) || str_eq(text, input));
    HOLDS(text.len < MIB(4));

    /* A template leaves no state behind, such as an open block or a trim marker. */
    Str doubled = ARENA_CONCAT(arena, input, STR("|"), input);
    if (renders(arena, doubled, &again, &err))
        HOLDS(str_eq(again, ARENA_CONCAT(arena, text, STR("|"), text)));
    else
        HOLDS(doubled.len > KIB(8) || was_cut_short(&err));
    return true;
}
