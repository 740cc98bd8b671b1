#include "config/reference.h"

#include "config/help.h"
#include "config/sources.h"

static const char page_opening[] =
    "# Configuration\n"
    "\n"
    "<!-- Written by `postern config reference`, from src/config/table.c and reference.c. -->\n"
    "\n"
    "Postern runs with no settings. It reads Outpost's variables and YAML keys, under the same "
    "names.\n"
    "\n"
    "```sh\n"
    "TOPICS=user.created,user.deleted postern serve\n"
    "postern serve --config postern.yaml\n"
    "postern config list   # the settings in force, with secrets masked\n"
    "```\n"
    "\n"
    "A bad value stops start-up with its file, line and cause. `postern config list` prints the\n"
    "same message as a warning, and still lists what it could read.\n"
    "\n"
    "## Files and precedence\n"
    "\n"
    "The environment overrides the file, and the file overrides the defaults. One file is read:\n"
    "the one named by `--config` or `CONFIG` (they must agree), or else the first of these that\n"
    "exists.\n"
    "\n";

static const char page_rules[] =
    "\n"
    "A name that ends in `.env` means `NAME=value` lines; any other means YAML. The file is UTF-8\n"
    "and at most 1 MiB; a byte order mark and Windows line ends are fine. Unknown names in it are\n"
    "ignored, with one warning. Relative paths start at the working directory; `~` is not "
    "expanded.\n"
    "\n"
    "### Values\n"
    "\n"
    "| Kind | How to write it |\n"
    "|---|---|\n"
    "| Boolean | `true`, `True`, `TRUE`, `t`, `T`, `1`, or the same forms of `false` and `0`. "
    "YAML also takes `yes`, `no`, `on` and `off`. |\n"
    "| Number | Decimal digits, with no unit. `tcp://...` in a `*_PORT` variable is ignored, "
    "because Kubernetes sets those for its services. |\n"
    "| List | `a,b` with no brackets, or a YAML sequence. Items are trimmed, and blank ones "
    "dropped. |\n"
    "| Map | `name=value,name=value` with `\\,` for a comma in a value, or a YAML mapping. |\n"
    "| Empty | Counts as unset. Where a setting says \"empty turns it off\", that means an empty "
    "variable in the environment, `\"\"` in YAML, or `\" \"` in a `.env` file. |\n"
    "\n"
    "### `.env` files\n"
    "\n"
    "```sh\n"
    "export API_PORT=8080          # \"export\" is optional; a comment follows a space\n"
    "API_KEY='kept $as #written'\n"
    "DATA_DIR=${STATE_DIRECTORY:-/var/lib/postern}\n"
    "TOPICS=\"user.created,\n"
    "        user.deleted\"\n"
    "```\n"
    "\n"
    "Outside single quotes, `$NAME` and `${NAME}` in upper case stand for a variable from an\n"
    "earlier line, or else from the environment. One that is not set is an error; `\\$` is a "
    "plain\n"
    "dollar sign. In double quotes, `\\n` and `\\r` are line breaks and any other backslash keeps\n"
    "just the character after it. Of two lines with the same name, the last wins.\n"
    "\n"
    "### YAML files\n"
    "\n"
    "```yaml\n"
    "api_port: 8080\n"
    "topics: [user.created, user.deleted]\n"
    "destinations:\n"
    "  webhook:\n"
    "    signature_content_template: \"{{.Timestamp.Unix}}.{{.Body}}\"\n"
    "```\n"
    "\n"
    "A dot in a key below is one level of nesting. Anchors and `<<` merges work. A repeated key,\n"
    "a second document, more than 32 levels or more than 20,000 keys and values is an error.\n"
    "\n"
    "### Secrets\n"
    "\n"
    "A setting marked as a secret can be read from a file: `API_KEY_FILE=/run/secrets/key`, or\n"
    "`api_key_file` in YAML. One final newline is dropped. Setting both forms is an error.\n"
    "\n"
    "When it creates a store, Postern generates whichever of `API_KEY`, `API_JWT_SECRET` and\n"
    "`AES_ENCRYPTION_SECRET` you have not set, into `DATA_DIR/secrets.env` (mode 0600). Back that\n"
    "file up with the store. Your own settings override it, and `postern config list` does not\n"
    "read it. For an existing store one is generated only to [replace\n"
    "another](operations.md#changing-secrets): start-up stops without the AES secret, and without\n"
    "an API key unless `API_AUTH=none`.\n";

/* A bar ends a Markdown cell even between backticks. */
static void print_code_cell(FILE *out, const char *code)
{
    if (!code || !*code) {
        fputs(" |", out);
        return;
    }
    fputs(" `", out);
    for (; *code; code++)
        fprintf(out, "%s%c", *code == '|' ? "\\" : "", *code);
    fputs("` |", out);
}

/* The group's first row decides its columns. */
static void print_heading(FILE *out, const Setting *heading)
{
    fprintf(out, "\n## %s\n\n", heading->title);
    if (heading->help)
        fprintf(out, "%s\n\n", heading->help);
    if (setting_has_value(&heading[1]))
        fputs("| Variable and YAML key | Default | Meaning |\n|---|---|---|\n", out);
    else if (heading[1].status == SETTING_REFUSED)
        fputs("| Variable | YAML key | Reason |\n|---|---|---|\n", out);
    else
        fputs("| Variable | YAML key |\n|---|---|\n", out);
}

static void print_row(Arena *arena, FILE *out, const Setting *setting)
{
    if (setting_has_value(setting)) {
        fprintf(out, "| `%s`<br>`%s` |", setting->variable, setting->key);
        print_code_cell(out, setting->fallback);
        fprintf(out, " %s |", setting_describe(arena, setting).ptr);
    } else {
        fprintf(out, "| `%s` | `%s` |", setting->variable, setting->key);
        if (setting->help)
            fprintf(out, " %s |", setting->help);
    }
    fputc('\n', out);
}

void settings_print_reference(FILE *out)
{
    Arena arena = {0};
    fputs(page_opening, out);
    for (size_t i = 0; settings_file_places[i]; i++)
        fprintf(out, "%zu. `%s`\n", i + 1, settings_file_places[i]);
    fputs(page_rules, out);
    SETTINGS_EACH(setting) {
        if (setting->status == SETTING_HEADING)
            print_heading(out, setting);
        else
            print_row(&arena, out, setting);
    }
    arena_release(&arena);
}
