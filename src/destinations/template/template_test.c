/* The expected outputs are those of Go 1.26's text/template. */
#include "destinations/template/template.h"

#include "base/buf.h"
#include "base/testing.h"

static const TemplateField fields[] = {
    {"EventID", VALUE_TEXT}, {"Topic", VALUE_TEXT},      {"Timestamp", VALUE_TIME},
    {"Body", VALUE_TEXT},    {"Signatures", VALUE_LIST}, {0},
};
static const Str signatures[] = {STR_INIT("aa"), STR_INIT("bb")};
static const Value values[] = {
    {VALUE_TEXT, .text = STR_INIT("evt_123")}, {VALUE_TEXT, .text = STR_INIT("user.created")},
    {VALUE_TIME, .time = 1709651229012340},    {VALUE_TEXT, .text = STR_INIT("{\"a\":1}")},
    {VALUE_LIST, .list = {signatures, 2}},
};

static const Template *parse(const char *source)
{
    Error err = {0};
    const Template *template = NULL;
    bool parsed = template_parse(arena, str_from(source), fields, &template, &err);
    assert_string_equal(err.message, "");
    CHECK(parsed);
    return template;
}

static Str render(const char *source)
{
    Error err = {0};
    Str text;
    CHECK(template_render(parse(source), arena, values, &text, &err));
    return text;
}

static const char *refusal_of(const char *source)
{
    Error *err = ARENA_NEW(arena, Error);
    const Template *template;
    CHECK(!template_parse(arena, str_from(source), fields, &template, err));
    return err->message;
}

TEST(text_and_fields_are_printed)
{
    CHECK_STR(render("plain { text }} only"), "plain { text }} only");
    CHECK_STR(render("{{.EventID}}.{{ .Topic }}.{{$.Body}}"), "evt_123.user.created.{\"a\":1}");
    CHECK_STR(render("{{.Timestamp}}|{{.Signatures}}"),
              "2024-03-05 15:07:09.01234 +0000 UTC|[aa bb]");
    CHECK_STR(render("{{\"a\\tb\\x41\\101\\u00e9\\U0001F600\\\\\\\"\"}}{{`raw\\n}}`}}"),
              "a\tbAAé😀\\\"raw\\n}}");
    CHECK_STR(render("{{42}} {{-7}} {{+3}} {{0x1f}} {{010}}"), "42 -7 3 31 8");
}

TEST(trim_markers_and_comments_leave_nothing)
{
    CHECK_STR(render("a  {{- .Topic -}}  b"), "auser.createdb");
    CHECK_STR(render("a {{/* }} {{ */}} b {{- /* c */ -}} d"), "a  bd");
    CHECK_STR(render("a {{-3}} {{3 -}} b"), "a -3 3b");
}

TEST(pipelines_pass_the_last_argument)
{
    CHECK_STR(render("v0={{.Signatures | join \",\"}}"), "v0=aa,bb");
    CHECK_STR(render("{{.Topic | upper | printf \"%s-%s\" \"x\" | len}}"), "14");
    CHECK_STR(render("{{upper (index (slice .Signatures 1) 0)}}"), "BB");
    CHECK_STR(render("{{\"2006\" | .Timestamp.Format}} {{(.Timestamp.UTC).Unix}}"),
              "2024 1709651229");
}

TEST(if_takes_the_first_true_branch)
{
    CHECK_STR(render("{{if .Topic}}a{{end}}{{if \"\"}}b{{end}}{{if 0}}c{{else}}d{{end}}"), "ad");
    CHECK_STR(render("{{if eq .Topic \"x\"}}a{{else if gt (len .Signatures) 1}}b{{else}}c{{end}}"),
              "b");
    CHECK_STR(render("{{if slice .Signatures 2}}a{{else if not .Timestamp}}b{{else}}c{{end}}"),
              "c");
}

TEST(range_sets_the_dot)
{
    CHECK_STR(render("v1={{index .Signatures 0}}{{range slice .Signatures 1}},v0={{.}}{{end}}"),
              "v1=aa,v0=bb");
    CHECK_STR(
        render("{{range .Signatures}}{{range $.Signatures}}{{.}}{{end}}/{{.}}/{{$.Topic}} {{end}}"),
        "aabb/aa/user.created aabb/bb/user.created ");
    CHECK_STR(render("{{range slice .Signatures 2}}{{.}}{{else}}no {{.Topic}}{{end}}"),
              "no user.created");
}

TEST(functions_agree_with_go)
{
    CHECK_STR(
        render("{{slice .EventID 1 4}} {{slice .EventID 4}} {{slice .EventID}} {{len .Body}}"),
        "vt_ 123 evt_123 7");
    CHECK_STR(render("{{upper \"straße é ǆ\\xff\"}} {{lower \"ÀB İ\"}}"), "STRAßE É Ǆ� àb i");
    CHECK_STR(render("{{eq 1 2 1}} {{eq \"a\" \"b\"}} {{ne (eq 1 1) (eq 1 2)}} {{not 0}}"),
              "true false true true");
    CHECK_STR(render("{{lt 1 2}} {{lt 2 2}} {{le 2 2}} {{gt \"b\" \"ab\"}} {{ge \"a\" \"ab\"}}"),
              "true false true true false");
    CHECK_STR(render("{{and 1 \"a\"}} {{and 0 \"a\"}} {{or \"\" 0 \"z\"}} {{or \"\" 0}}"),
              "a 0 z 0");
    CHECK_STR(render("{{or .Topic (index .Signatures 9)}} {{and 0 (index .Signatures 9)}}"),
              "user.created 0");
}

TEST(printf_agrees_with_go)
{
    CHECK_STR(render("{{printf \"%s %d %v %v 100%%\" .Topic 5 -6 (eq 1 1)}}"),
              "user.created 5 -6 true 100%");
    CHECK_STR(render("{{printf \"[%5d|%-5d|%05d|%-05d|%1d]\" 42 42 -42 42 123}}"),
              "[   42|42   |-0042|42   |123]");
    CHECK_STR(render("{{printf \"[%4s|%-4s|%04s|%7q]\" \"é\" \"ab\" \"ab\" \"ab\"}}"),
              "[   é|ab  |00ab|   \"ab\"]");
    CHECK_STR(render("{{printf \"%x %x %04x %6x\" \"az\" -255 10 \"a\"}}"), "617a -ff 000a     61");
    CHECK_STR(
        render("{{printf \"%q\" \"a\\\"\\\\\\n\\x00\\x7f\\xffé\\u00a0\\u200b\\U000f0000😀\"}}"),
        "\"a\\\"\\\\\\n\\x00\\x7f\\xffé\\u00a0\\u200b\\U000f0000😀\"");
    CHECK_STR(render("{{printf \"%v %q %x %4s\" .Signatures .Signatures .Signatures .Signatures}}"),
              "[aa bb] [\"aa\" \"bb\"] [6161 6262] [  aa   bb]");
    CHECK_STR(render("{{printf \"%s %q\" .Timestamp .Timestamp}}"),
              "2024-03-05 15:07:09.01234 +0000 UTC \"2024-03-05 15:07:09.01234 +0000 UTC\"");
}

TEST(timestamp_methods_agree_with_go)
{
    CHECK_STR(render("{{.Timestamp.Unix}} {{.Timestamp.UnixMilli}} {{.Timestamp.UnixMicro}}"),
              "1709651229 1709651229012 1709651229012340");
    CHECK_STR(render("{{.Timestamp.UTC.UnixNano}}"), "1709651229012340000");
    CHECK_STR(render("{{.Timestamp.UTC.Format \"2006-01-02T15:04:05.000Z07:00\"}}"),
              "2024-03-05T15:07:09.012Z");
    CHECK_STR(render("{{.Timestamp.Format \"Monday Mon January Jan Month Janet\"}}"),
              "Tuesday Tue March Mar Month Janet");
    CHECK_STR(render("{{.Timestamp.Format \"06 1 2 _2 __2 002 3 03 4 5 PM pm _2006 07 00\"}}"),
              "24 3 5  5  65 065 3 03 7 9 PM pm _2024 07 00");
    CHECK_STR(render("{{.Timestamp.Format \"MST -07 -0700 -07:00 -070000 -07:00:00\"}}"),
              "UTC +00 +0000 +00:00 +000000 +00:00:00");
    CHECK_STR(render("{{.Timestamp.Format \"Z07 Z0700 Z07:00 Z070000 Z07:00:00 Z0\"}}"),
              "Z Z Z Z Z Z0");
    CHECK_STR(render("{{.Timestamp.Format \"05.9 05,99 05.999999999 05.000000000000 .001 .0\"}}"),
              "09 09,01 09.01234 09.012340000 .003 .0");
}

TEST(what_is_outside_the_subset_is_refused_by_name)
{
    CHECK_MENTIONS(refusal_of("{{env \"HOME\"}}"), "env is not supported");
    CHECK_MENTIONS(refusal_of("{{with .Topic}}{{.}}{{end}}"), "with is not supported");
    CHECK_MENTIONS(refusal_of("{{range $i, $s := .Signatures}}{{end}}"), "variable $i");
    CHECK_MENTIONS(refusal_of("{{.Timestamp.Local}}"), ".Local is not supported");
    CHECK_MENTIONS(refusal_of("{{.Secret}}"), "no field .Secret");
    CHECK_MENTIONS(refusal_of("{{1.5}}"), "1.5");
    CHECK_MENTIONS(refusal_of("{{99999999999999999999}}"), "99999999999999999999");
    CHECK_MENTIONS(refusal_of("{{printf \"%f\" 1}}"), "%f is not supported");
    CHECK_MENTIONS(refusal_of("{{printf \"%1000d\" 1}}"), "%1000d is not supported");
    CHECK_MENTIONS(refusal_of("{{printf .Topic}}"), "quoted format");
}

TEST(mistakes_are_found_even_in_a_branch_not_taken)
{
    CHECK_MENTIONS(refusal_of("{{if 0}}{{upper 1}}{{end}}"), "upper cannot take an integer");
    CHECK_MENTIONS(refusal_of("{{if 0}}{{.Topic.Unix}}{{end}}"), ".Unix cannot take text");
    CHECK_MENTIONS(refusal_of("{{if 0}}{{eq .Topic 1}}{{end}}"), "different types");
    CHECK_MENTIONS(refusal_of("{{if 0}}{{len (or .Topic 1)}}{{end}}"), "len cannot take");
    CHECK_MENTIONS(refusal_of("{{if 0}}{{join \",\"}}{{end}}"), "number of arguments for join");
    CHECK_MENTIONS(refusal_of("{{if 0}}{{printf \"%d\" .Topic}}{{end}}"), "%d has no argument");
    CHECK_MENTIONS(refusal_of("{{if 0}}{{printf \"a\" 1}}{{end}}"), "more arguments than verbs");
    CHECK_MENTIONS(refusal_of("{{range .Signatures}}{{.Topic}}{{end}}"), "must start with $");
    CHECK_MENTIONS(refusal_of("{{range .Topic}}{{end}}"), "range needs a list");
}

TEST(malformed_templates_are_refused)
{
    CHECK_MENTIONS(refusal_of("{{.Body"), "not closed");
    CHECK_MENTIONS(refusal_of("{{}}"), "unexpected }}");
    CHECK_MENTIONS(refusal_of("{{(.Body}}"), "unexpected }}");
    CHECK_MENTIONS(refusal_of("{{.Body 1}}"), "unexpected 1");
    CHECK_MENTIONS(refusal_of("{{.Body | .Topic}}"), "followed by a function");
    CHECK_MENTIONS(refusal_of("{{if 1}}"), "{{end}} is missing");
    CHECK_MENTIONS(refusal_of("{{end}}"), "unexpected end");
    CHECK_MENTIONS(refusal_of("{{/* open"), "comment");
    CHECK_MENTIONS(refusal_of("{{\"open\\"), "malformed string");
    CHECK_MENTIONS(refusal_of("{{\"\\ud800\"}}"), "malformed string");
}

static const char *repeated(const char *start, const char *part, size_t count)
{
    Buf text = {0};
    buf_add(&text, str_from(start));
    while (count--)
        buf_add(&text, str_from(part));
    buf_add(&text, STR("}}"));
    return buf_finish(&text, arena).ptr;
}

TEST(size_and_depth_are_limited)
{
    CHECK_MENTIONS(refusal_of(repeated("", "a", 9000)), "at most 8192 bytes");
    CHECK_MENTIONS(refusal_of(repeated("{{", "(", 1000)), "nested deeper");
    CHECK_MENTIONS(refusal_of(repeated("{{.Body", "|upper", 1000)), "nested deeper");
    CHECK_MENTIONS(refusal_of(repeated("{{or", " 1", 1000)), "number of arguments");
    CHECK_EQ(render(repeated("", "{{if 1}}a{{end}}", 100)).len, 100 + strlen("}}"));
}

static const char *failure_of(const char *source, const Value *given)
{
    Error *err = ARENA_NEW(arena, Error);
    Str text;
    return template_render(parse(source), arena, given, &text, err) ? "" : err->message;
}

static const char *nested(const char *opening, const char *middle, const char *closing, int levels)
{
    for (int level = 0; level < levels; level++)
        middle = arena_printf(arena, "%s%s%s", opening, middle, closing).ptr;
    return middle;
}

TEST(levels_that_double_the_text_or_the_steps_are_cut_short)
{
    CHECK_MENTIONS(failure_of(repeated("{{.Body", "|printf `%x`", 14), values), "too much text");
    const char *loops = nested("{{range $.Signatures}}", "{{if 0}}{{end}}", "{{end}}", 14);
    CHECK_MENTIONS(failure_of(repeated("", loops, 3), values), "too much text");
}

TEST(the_longest_field_may_be_used_sixteen_times)
{
    const Value large[] = {values[0], values[1], values[2],
                           TEXT_VALUE(arena_printf(arena, "%*s", 100000, "")), values[4]};
    assert_string_equal(failure_of(nested("", "", "{{.Body}}", 16), large), "");
    CHECK_MENTIONS(failure_of(nested("", "", "{{.Body}}", 17), large), "too much text");
}

TEST(an_index_out_of_range_fails_the_rendering)
{
    const char *sources[] = {"{{index .Signatures 2}}", "{{index .Signatures -1}}",
                             "{{slice .EventID 8}}", "{{slice .EventID 2 1}}"};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        Error err = {0};
        Str text;
        CHECK(!template_render(parse(sources[i]), arena, values, &text, &err));
        CHECK_MENTIONS(err.message, "out of range");
    }
}

TEST(parts_point_into_the_values)
{
    Error err = {0};
    StrList parts;
    CHECK(template_render_parts(parse("{{.EventID}}.{{.Body}}"), arena, values, &parts, &err));
    CHECK_EQ(parts.count, 3);
    assert_ptr_equal(parts.items[2].ptr, values[3].text.ptr);
}
