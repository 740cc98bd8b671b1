#include "base/testing.h"

#include "config/help.h"
#include "config/lookup.h"
#include "config/reference.h"
#include "config/text_file.h"

static Str printed(void (*print)(FILE *out))
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = must(open_memstream(&text, &length));
    print(out);
    fclose(out);
    Str copy = arena_copy(arena, (Str){text, length});
    free(text);
    return copy;
}

/* To put it right: build/postern config reference > docs/configuration.md */
TEST(the_committed_page_is_up_to_date)
{
    Str folder = {__FILE__, strlen(__FILE__) - strlen(basename(__FILE__))};
    Str path = ARENA_CONCAT(arena, folder, STR("../../docs/configuration.md"));
    Str page;
    Error err = {0};
    CHECK(text_file_read(arena, path.ptr, &page, &err));
    CHECK(str_eq(page, printed(settings_print_reference)));
}

TEST(the_help_has_each_setting_that_works)
{
    Str help = printed(settings_print_help);
    SETTINGS_EACH(setting) {
        if (setting->status == SETTING_ACTIVE)
            CHECK_MENTIONS(help.ptr, setting->variable);
    }
    CHECK_MENTIONS(help.ptr, "API_PORT=3333\n");
    CHECK(!str_contains(help, STR("GIN_MODE")));
}

TEST(each_row_is_complete_and_found_by_its_own_names)
{
    CHECK_EQ(setting_table[0].status, SETTING_HEADING);
    SETTINGS_EACH(setting) {
        if (setting->status == SETTING_HEADING)
            continue;
        CHECK(setting->help || setting->status == SETTING_UNUSED);
        CHECK((setting->type == TYPE_CHOICE) == (setting->choices != NULL));
        CHECK((setting->type == TYPE_INT || setting->type == TYPE_INT_LIST) == (setting->max > 0));
        CHECK(setting_by_variable(str_from(setting->variable))->status == setting->status);
        CHECK(setting_by_key(str_from(setting->key))->status == setting->status);
        if (setting->status != SETTING_UNUSED) {
            CHECK(setting_by_variable(str_from(setting->variable)) == setting);
            CHECK(setting_by_key(str_from(setting->key)) == setting);
        }
    }
}
