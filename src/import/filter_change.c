#include "import/filter_change.h"

#include "model/filter_syntax.h"

typedef struct {
    bool is_on_event; /* As opposed to one of its fields. */
    bool is_branch;   /* Of $or, $and or $not, where Outpost takes all the keys of an object. */
} Spot;

static bool is_comparison(FilterKey meaning)
{
    return meaning >= FILTER_EQ;
}

/* Whether it can hold for something other than an object. */
static bool is_about_scalars(Json *condition)
{
    JSON_EACH_ITEM(item, condition)
        if (is_about_scalars(item))
            return true;
    JSON_EACH_MEMBER(key, operand, condition) {
        FilterKey meaning = filter_key(key);
        if (is_comparison(meaning) || (meaning != FILTER_FIELD && is_about_scalars(operand)))
            return true;
    }
    return !yyjson_is_ctn(condition);
}

static bool has_ignored_keys(Json *condition, Spot spot)
{
    size_t size = yyjson_obj_size(condition), comparisons = 0;
    JSON_EACH_MEMBER(key, operand, condition)
        comparisons += is_comparison(filter_key(key));
    bool has_or = !spot.is_on_event && yyjson_obj_get(condition, "$or");
    bool allows_absence = yyjson_is_false(yyjson_obj_get(condition, "$exist"));
    return size > 1 && (has_or || allows_absence || (comparisons && comparisons < size));
}

static const char *change_in(Json *condition, Spot spot);

static const char *change_in_key(Json *key, Json *operand, Spot spot)
{
    FilterKey meaning = filter_key(key);
    if (meaning == FILTER_FIELD && spot.is_on_event && str_eq(json_str(key), STR("time")))
        return "`time` now compares as an instant, and no longer as text";
    if (meaning == FILTER_FIELD)
        return change_in(operand, (Spot){0});
    if (meaning == FILTER_EXIST && spot.is_branch)
        return "`$exist` inside `$or`, `$and` or `$not` now applies to an absent field too";
    if (is_comparison(meaning))
        return spot.is_on_event || (spot.is_branch && yyjson_is_obj(operand))
                   ? "an operator on a whole object never matched, and now can"
                   : NULL;
    if (meaning != FILTER_OR && !spot.is_on_event && is_about_scalars(operand))
        return "`$not` or `$and` on a plain value never matched, and now can";
    return change_in(operand, (Spot){spot.is_on_event, true});
}

static const char *change_in(Json *condition, Spot spot)
{
    const char *change = NULL;
    if (has_ignored_keys(condition, spot))
        return "keys beside `$or` or beside an operator were ignored, and must now hold too";
    JSON_EACH_ITEM(item, condition)
        change = change ? change : change_in(item, spot);
    JSON_EACH_MEMBER(key, operand, condition)
        change = change ? change : change_in_key(key, operand, spot);
    return change;
}

const char *filter_change(Json *filter)
{
    return change_in(filter, (Spot){.is_on_event = true});
}
