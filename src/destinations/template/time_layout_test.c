#include "destinations/template/time_layout.h"

#include "base/testing.h"

TEST(the_last_text_is_used_again_only_if_it_is_right)
{
    Micros time = SECONDS(1709651229);
    CHECK_STR(time_layout(arena, time, STR("15:04:05")), "15:07:09");
    CHECK_STR(time_layout(arena, time + 1, STR("15:04:05")), "15:07:09");
    CHECK_STR(time_layout(arena, time + SECONDS(1), STR("15:04:05")), "15:07:10");
    CHECK_STR(time_layout(arena, time + SECONDS(1), STR("05:04:15")), "10:07:15");
    CHECK_STR(time_layout(arena, time, STR("05.999")), "09");
    CHECK_STR(time_layout(arena, time + MILLIS(5), STR("05.999")), "09.005");
}
