#include "base/str.h"

#include "base/testing.h"

#include <ctype.h>

TEST(a_control_character_is_found_wherever_it_is_and_only_within_the_text)
{
    enum { LONGEST = 50 };
    for (size_t length = 0; length <= LONGEST; length++) {
        for (size_t at = 0; at < length + 2; at++) {
            for (int byte = 0; byte < 256; byte++) {
                char padded[LONGEST + 2];
                memset(padded, 'a', sizeof padded);
                padded[at] = (char)byte;
                bool is_within = at > 0 && at <= length;
                CHECK_EQ(str_has_control((Str){padded + 1, length}),
                         is_within && iscntrl(byte) && byte != '\t');
            }
        }
    }
}
