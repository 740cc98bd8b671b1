#include "cli/demo.h"

#include "base/encoding.h"
#include "base/json.h"
#include "base/json_writer.h"
#include "cli/api_client.h"

#include <stdio.h>

#define LOOPBACK "127.0.0.1"
#define TENANT_PATH "/tenants/demo"
#define DESTINATION_ID "built-in-receiver"

typedef struct {
    const Settings *settings;
    Str url;
    Arena arena;
    ApiClient *client;
    Json *answer; /* To the last call. */
} Demo;

void demo_adjust_settings(Settings *settings)
{
    StrList *allowlist = &settings->destinations.private_address_allowlist;
    StrList wider = {0};
    for (size_t i = 0; i < allowlist->count; i++)
        ARENA_APPEND(&settings->arena, wider.items, wider.count, allowlist->items[i]);
    ARENA_APPEND(&settings->arena, wider.items, wider.count, STR("localhost"));
    *allowlist = wider;
    settings->api_host = settings->public_host = settings->metrics_host = STR(LOOPBACK);
}

static bool call_api(Demo *demo, const char *method, const char *path, Str body, Error *err)
{
    return api_client_call(demo->client, &demo->arena, method, str_from(path), body, &demo->answer,
                           err) ||
           fail_within(err, "%s %s", method, path);
}

/* The receiver is on a new port each time. The destination, and so its secret, is kept. */
static bool aim_destination(Demo *demo, Receiver *receiver, Error *err)
{
    Str body = arena_printf(&demo->arena,
                            "{\"id\":\"" DESTINATION_ID "\",\"type\":\"webhook\",\"topics\":\"*\","
                            "\"config\":{\"url\":\"http://" LOOPBACK ":%d/\"},"
                            "\"disabled_at\":null}",
                            receiver_port(receiver));
    if (!(call_api(demo, "GET", TENANT_PATH, STR(""), err) ||
          call_api(demo, "PUT", TENANT_PATH, STR("{}"), err)) ||
        !(call_api(demo, "PATCH", TENANT_PATH "/destinations/" DESTINATION_ID, body, err) ||
          call_api(demo, "POST", TENANT_PATH "/destinations", body, err)))
        return false;
    Str secret = json_str(json_field(json_field(demo->answer, "credentials"), "secret"));
    receiver_set_secrets(receiver, (StrList){&secret, 1});
    return true;
}

static Str sample_event(Demo *demo)
{
    StrList topics = demo->settings->topics;
    JsonOut event = json_new_object(&demo->arena);
    json_add_text(event, "tenant_id", "demo");
    json_add_str(event, "topic", topics.count ? topics.items[0] : STR("user.created"));
    json_add_text(json_add_object(event, "data"), "hello", "world");
    return json_write(event);
}

static void print_shell_word(Str text)
{
    putchar('\'');
    while (text.ptr) {
        Str plain = str_cut(&text, '\'');
        printf("%.*s%s", STR_ARG(plain), text.ptr ? "'\\''" : "'");
    }
}

/* A server with no API_JWT_SECRET has no portal, and is a demo all the same. */
static Str portal_link(Demo *demo)
{
    Error err;
    if (!call_api(demo, "GET", TENANT_PATH "/portal", STR(""), &err))
        return arena_printf(&demo->arena, "(%s)", err.message);
    return json_str(json_field(demo->answer, "redirect_url"));
}

/* A browser sends the fragment nowhere, so the key reaches no log. */
static Str console_link(Demo *demo)
{
    Str key = percent_encode(&demo->arena, demo->settings->api_key);
    return ARENA_CONCAT(&demo->arena, demo->url, STR("/console#key="), key);
}

static void print_welcome(Demo *demo, Str event)
{
    Str key = demo->settings->api_key, console = console_link(demo), portal = portal_link(demo);
    printf("\nPostern is running, for development.\n\n"
           "  URL      %.*s\n"
           "  API key  %.*s\n"
           "  Console  %.*s\n"
           "  Portal   %.*s\n\n"
           "The tenant \"demo\" has a webhook to a built-in receiver, which prints what it gets.\n"
           "A sample event is on its way. To publish another:\n\n"
           "  curl %.*s/api/v1/publish -H ",
           STR_ARG(demo->url), STR_ARG(key), STR_ARG(console), STR_ARG(portal), STR_ARG(demo->url));
    print_shell_word(ARENA_CONCAT(&demo->arena, STR("Authorization: Bearer "), key));
    printf(" -d ");
    print_shell_word(event);
    printf("\n\n");
    fflush(stdout);
}

static bool set_up_and_publish(Demo *demo, Receiver *receiver, Error *err)
{
    if (!aim_destination(demo, receiver, err))
        return false;
    Str event = sample_event(demo);
    print_welcome(demo, event);
    return call_api(demo, "POST", "/publish", event, err);
}

bool demo_run(const Settings *settings, Str url, Receiver **receiver, Error *err)
{
    Demo demo = {.settings = settings, .url = url};
    bool ok = receiver_start(settings, (ReceiverOptions){.host = STR(LOOPBACK)}, receiver, err) &&
              api_client_open(settings, url, &demo.client, err) &&
              set_up_and_publish(&demo, *receiver, err);
    api_client_close(demo.client);
    arena_release(&demo.arena);
    return ok || fail_within(err, "cannot set up the demo");
}
