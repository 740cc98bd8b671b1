#include "base/testing.h"
#include "import/filter_change.h"

static const char *change_of(const char *text)
{
    Json *filter = json_parse_own(arena, str_from(text));
    CHECK(filter);
    const char *change = filter_change(filter);
    return change ? change : "none";
}

TEST(filters_that_mean_the_same_are_not_reported)
{
    static const char *const filters[] = {
        "{\"data\":{\"kind\":\"a\",\"size\":{\"$gte\":1,\"$lt\":5}}}",
        "{\"topic\":\"a\",\"$or\":[{\"data\":{\"a\":1}},{\"data\":{\"b\":{\"$exist\":false}}}]}",
        "{\"data\":{\"kind\":{\"$or\":[\"a\",{\"$startsWith\":\"b\"}]}}}",
        "{\"data\":{\"$not\":{\"mode\":\"test\"},\"time\":{\"$gt\":\"2024\"}}}",
        "{\"$not\":{\"topic\":\"a\"},\"data\":{\"$and\":[{\"a\":1},{\"b\":[1,2]}]}}",
        "{\"data\":{\"a\":{\"$eq\":{\"$or\":1,\"b\":2}}}}",
    };
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        assert_string_equal(change_of(filters[i]), "none");
}

TEST(each_difference_is_named)
{
    static const struct {
        const char *filter, *words;
    } cases[] = {
        {"{\"data\":{\"$or\":[{\"a\":1}],\"b\":2}}", "were ignored"},
        {"{\"data\":{\"a\":{\"$exist\":true,\"b\":2}}}", "were ignored"},
        {"{\"data\":{\"a\":{\"$exist\":false,\"$neq\":2}}}", "were ignored"},
        {"{\"$and\":[{\"data\":{\"list\":[{\"$or\":[{\"a\":1}],\"b\":2}]}}]}", "were ignored"},
        {"{\"data\":{\"mode\":{\"$not\":\"test\"}}}", "plain value"},
        {"{\"data\":{\"n\":{\"$and\":[{\"$gt\":1},{\"$lt\":5}]}}}", "plain value"},
        {"{\"data\":{\"a\":{\"$or\":[{\"$exist\":false},1]}}}", "absent field"},
        {"{\"data\":{\"a\":{\"$or\":[{\"$eq\":{\"b\":1}}]}}}", "whole object"},
        {"{\"$or\":[{\"time\":{\"$gte\":\"2024-01-01T00:00:00Z\"}}]}", "instant"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_MENTIONS(change_of(cases[i].filter), cases[i].words);
}
