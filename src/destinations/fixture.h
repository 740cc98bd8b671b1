/* fixture.h: a registry and one webhook destination, edited as the API would. For *_test.c only. */
#pragma once

#include "base/testing.h"
#include "destinations/registry.h"

/* For JSON without backslashes: JSON({"a": 1}). */
#define JSON(...) #__VA_ARGS__

/* A documentation address, which the guard is told to allow. No test connects to it. */
#define ALLOWED_URL "http://192.0.2.1/hook"

static Settings settings;
static WebhookSettings *const webhook = &settings.destinations.webhook;
static const Registry *registry;
static Destination destination;
static Error last_error;

__attribute__((destructor)) static void free_settings(void)
{
    settings_free(&settings);
}

static inline void use_default_settings(void)
{
    settings_free(&settings);
    settings_defaults(&settings);
}

static inline bool try_start(void)
{
    static const Str allowed[] = {STR_INIT("192.0.2.1"), STR_INIT("127.0.0.1")};
    static OutboundRules rules;
    last_error = (Error){0};
    CHECK(address_guard_new(arena, true, (StrList){allowed, 2}, &rules.guard, &last_error));
    return registry_new(arena, &settings, &rules, &registry, &last_error);
}

static inline Json *json_or_absent(const char *text)
{
    Json *json = NULL;
    CHECK(!text || json_parse(arena, str_from(text), &json, &last_error));
    return json;
}

/* Returns the details of the refusal, which are empty if there is none. */
static inline const char *edit(bool by_admin, const char *config, const char *credentials)
{
    last_error = (Error){0};
    ConfigEdit change = {json_or_absent(config), json_or_absent(credentials), .by_admin = by_admin};
    if (registry_configure(registry, arena, &change, &destination, &last_error))
        destination.lane = 1;
    else
        CHECK(last_error.kind == ERR_INVALID && last_error.details[0]);
    return last_error.details;
}

static inline const char *create_as(bool by_admin, const char *config, const char *credentials)
{
    CHECK(try_start());
    destination = (Destination){.type = STR("webhook")};
    return edit(by_admin, config ? config : "{\"url\":\"" ALLOWED_URL "\"}", credentials);
}

#define CREATE(config, credentials) create_as(true, config, credentials)
#define PATCH(config, credentials) edit(true, config, credentials)
#define TENANT_CREATE(config, credentials) create_as(false, config, credentials)
#define TENANT_PATCH(config, credentials) edit(false, config, credentials)
#define ACCEPTED(details) assert_string_equal(details, "")
#define REFUSED(details, expected) assert_string_equal(details, expected "\n")

static inline Str stored_config(const char *key)
{
    return strmap_get(destination.config, str_from(key));
}

static inline Str stored_credential(const char *key)
{
    return strmap_get(destination.credentials, str_from(key));
}

static inline Str shown_credentials(void)
{
    return json_from_strmap(arena, registry_view(registry, arena, &destination).credentials);
}
