#include "base/testing.h"
#include "model/tenant.h"

#define FILTER "{\"data\":{\"total\":{\"$in\":[1.50,\"a\\u0000b\",null]},\"tags\":[]}}"
#define CONTROLS "{\"tenant\":{\"paused_at\":5,\"policy\":{\"retry_schedule\":[1,2]}}}"

static StrMap map_of(Arena *scratch, const char *json)
{
    return json_to_strmap(scratch, json_parse_own(scratch, str_from(json)));
}

static bool holds(const Tenant *tenant, const void *pointer)
{
    return (uintptr_t)pointer - (uintptr_t)tenant < tenant->size;
}

TEST(a_tenant_keeps_all_of_its_draft_and_borrows_none_of_it)
{
    Arena scratch = {0};
    Destination full = {
        .id = arena_copy(&scratch, STR("d")),
        .type = arena_copy(&scratch, STR("webhook")),
        .topics = json_to_strlist(&scratch, json_parse_own(&scratch, STR("[\"a\",\"bc\"]"))),
        .filter = json_parse_own(&scratch, STR(FILTER)),
        .config = map_of(&scratch, "{\"url\":\"u\"}"),
        .credentials = map_of(&scratch, "{\"secret\":\"\"}"),
        .delivery_metadata = map_of(&scratch, "{\"a\":\"1\"}"),
        .metadata = map_of(&scratch, "{\"b\":\"2\"}"),
        .controls = controls_from_json(&scratch, json_parse_own(&scratch, STR(CONTROLS))),
    };
    Tenant *tenant = tenant_from_draft(&(Tenant){.id = arena_copy(&scratch, STR("t")),
                                                 .metadata = full.metadata,
                                                 .controls = full.controls,
                                                 .destinations = (Destination[]){{0}, full},
                                                 .destination_count = 2});
    arena_release(&scratch);

    const Destination *bare = &tenant->destinations[0], *copy = &tenant->destinations[1];
    CHECK(!bare->filter && !bare->controls);
    CHECK_STR(copy->tenant_id, "t");
    CHECK(strcmp(copy->id.ptr, "d") == 0 && strcmp(copy->type.ptr, "webhook") == 0);
    CHECK_STR(json_from_strlist(arena, copy->topics), "[\"a\",\"bc\"]");
    CHECK_STR(json_text(arena, copy->filter), FILTER);
    CHECK_STR(json_from_strmap(arena, copy->config), "{\"url\":\"u\"}");
    CHECK_STR(json_from_strmap(arena, copy->credentials), "{\"secret\":\"\"}");
    CHECK_STR(json_from_strmap(arena, copy->delivery_metadata), "{\"a\":\"1\"}");
    CHECK_STR(json_from_strmap(arena, copy->metadata), "{\"b\":\"2\"}");
    CHECK_STR(json_from_strmap(arena, tenant->metadata), "{\"b\":\"2\"}");
    CHECK_STR(controls_to_json(arena, copy->controls), CONTROLS);
    CHECK_STR(controls_to_json(arena, tenant->controls), CONTROLS);
    CHECK(holds(tenant, copy) &&
          holds(tenant, tenant->controls->by_tenant.policy.retry_schedule.items));
    tenant_release(tenant);
}
