/* The path and query of a request. */
#include "target.h"

#include "api/target.h"
#include "base/buf.h"
#include "base/encoding.h"
#include "net/url.h"
#include "store/query.h"

FUZZ_SEEDS(STR_INIT("/t/a%2Fb+c/d/%C3%A9/?id=1&id=a+b&&x&=y&time%5Bgte%5D=%2B"),
           STR_INIT("/t/a/d/b?id[1]=b&id[-3]=a&id[]=c&id[x]=d&id=e"));

static bool check_path(Arena *arena, Str path)
{
    PathParams written, decoded;
    Error err = {0};
    if (!path_match(STR("/t/:tenant/d/:id"), path, &written))
        return false;
    decoded = written;
    if (!path_decode(arena, &decoded, &err))
        return REFUSED(err);
    HOLDS(decoded.count == 2);
    for (size_t i = 0; i < decoded.count; i++) {
        Str value = decoded.pairs[i].value;
        HOLDS(value.len && is_text(value));
        HOLDS(str_eq(value, percent_decode(arena, written.pairs[i].value)));
    }
    return true;
}

static Str query_text(Arena *arena, Query query)
{
    Buf text = {0};
    for (size_t i = 0; i < query.count; i++) {
        HOLDS(is_text(query.pairs[i].key) && is_text(query.pairs[i].value));
        buf_printf(&text, "%s=%s&", percent_encode(arena, query.pairs[i].key).ptr,
                   percent_encode(arena, query.pairs[i].value).ptr);
    }
    return buf_finish(&text, arena);
}

static bool check_query(Arena *arena, Str text)
{
    Query query, again;
    StrList ids;
    Error err = {0};
    if (!query_parse(arena, text, &query, &err) || !query_list(arena, query, "id", &ids, &err))
        return REFUSED(err);
    HOLDS(ids.count <= MIN(query.count, QUERY_MAX_VALUES));
    HOLDS(ids.count || !query_has(query, "id"));

    Str encoded = query_text(arena, query);
    HOLDS(query_parse(arena, encoded, &again, &err) && str_eq(query_text(arena, again), encoded));
    return true;
}

bool fuzz_target(Arena *arena, Str input)
{
    bool has_good_path = check_path(arena, str_cut(&input, '?'));
    return check_query(arena, input) && has_good_path;
}
