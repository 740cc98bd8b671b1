/* A .env file, and the values in it. */
#include "assignments.h"

#include "base/buf.h"
#include "config/dotenv.h"

FUZZ_SEEDS(STR_INIT("# A comment\r\nexport API_PORT=3333 # here\r\nTOPICS=a, b,\nLOG_LEVEL: debug"),
           STR_INIT("A='x\ny'\nAPI_KEY=\"${A}\\n\\\"$A${B:-z}\"\nRETRY_SCHEDULE=1,2\nA=\\$A#"),
           STR_INIT("DESTINATIONS_PRIVATE_ADDRESS_ALLOWLIST=10.0.0.0/8,::1\nDEPLOYMENT_ID=a-1\n"
                    "DESTINATIONS_WEBHOOK_COMPAT_HEADERS=a={{.Topic}}\\,b,c=d\n"
                    "PORTAL_REFERER_URL=https://a.example/b\nTOPICS_ALLOW_WILDCARDS=t\n"));

/* In double quotes, with all that could be taken for syntax escaped. */
static Str file_of(Arena *arena, Assignments assignments)
{
    Buf file = {0};
    for (size_t i = 0; i < assignments.count; i++) {
        Str value = assignments.items[i].text;
        buf_printf(&file, "%.*s=\"", STR_ARG(assignments.items[i].name));
        for (const char *c = value.ptr; c < value.ptr + value.len; c++) {
            if (strchr("\\\"$\r", *c))
                buf_add_char(&file, '\\');
            buf_add_char(&file, *c == '\r' ? 'r' : *c);
        }
        buf_add(&file, STR("\"\n"));
    }
    return buf_finish(&file, arena);
}

bool fuzz_target(Arena *arena, Str input)
{
    Assignments read, again;
    Error err = {0};
    clearenv();          /* A $NAME would find it. */
    if (!is_text(input)) /* text_file_read() has refused it. */
        return false;
    if (!dotenv_parse(arena, ".env", input, &read, &err)) {
        HOLDS(str_starts_with(str_from(err.message), STR(".env:")));
        return false;
    }
    check_assignments(read);

    HOLDS(dotenv_parse(arena, ".env", file_of(arena, read), &again, &err));
    HOLDS(again.count == read.count);
    for (size_t i = 0; i < read.count; i++)
        HOLDS(str_eq(again.items[i].name, read.items[i].name) &&
              str_eq(again.items[i].text, read.items[i].text));
    return true;
}
