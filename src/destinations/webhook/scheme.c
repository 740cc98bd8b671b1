#include "destinations/webhook/scheme.h"

#include "base/encoding.h"
#include "destinations/custom_headers.h"

#define SETTING(name) "DESTINATIONS_WEBHOOK_" name
#define STANDARD_PREFIX "webhook-"
#define STANDARD_SECRET_PREFIX "whsec_"

#define EVENT_ID "{{.EventID}}"
#define TOPIC "{{.Topic}}"
#define TIME_AS(layout) "{{.Timestamp.Format \"" layout "\"}}"

static const char *const timestamp_templates[] = {
    [TIMESTAMP_RFC3339] = TIME_AS("2006-01-02T15:04:05Z"),
    [TIMESTAMP_UNIX] = "{{.Timestamp.Unix}}",
    [TIMESTAMP_MILLI_NO_OFFSET] = TIME_AS("2006-01-02T15:04:05.000"),
};

static const SignatureSettings standard_signature = {
    .content_template = STR_INIT("{{.EventID}}.{{.Timestamp.Unix}}.{{.Body}}"),
    .header_template = STR_INIT("v1,{{.Signatures | join \" v1,\"}}"),
    .encoding = SIGNATURE_BASE64,
    .algorithm = HMAC_SHA256,
    .secret_encoding = SECRET_BASE64,
    .secret_prefix = STR_INIT(STANDARD_SECRET_PREFIX),
};

static const TemplateField secret_fields[] = {
    {"RandomHex", VALUE_TEXT},
    {"RandomBase64", VALUE_TEXT},
    {"RandomAlphanumeric", VALUE_TEXT},
    {0},
};

typedef struct {
    Arena *arena;
    WebhookScheme *scheme;
    HeaderGroup *group; /* The one being filled. */
    Str prefix;
    Error *err;
} Builder;

/* A header is called what its own setting says or, when that is unset, by prefix and key. */
typedef struct {
    const char *key;
    const char *setting;
    Str chosen;
} Naming;

bool header_group_has(const HeaderGroup *group, Str name)
{
    for (size_t i = 0; i < group->header_count; i++)
        if (str_eq_fold(group->headers[i].name, name))
            return true;
    return str_eq_fold(group->signature_name, name);
}

bool webhook_scheme_has(const WebhookScheme *scheme, Str name)
{
    for (size_t i = 0; i < GROUP_COUNT; i++)
        if (header_group_has(&scheme->groups[i], name))
            return true;
    return false;
}

/* Leaves the name empty if the header is turned off. */
static bool claim_name(Builder *builder, Naming naming, Str *name)
{
    Str chosen = str_trim(naming.chosen);
    *name = naming.chosen.ptr
                ? canonical_header_name(builder->arena, STR(""), chosen)
                : canonical_header_name(builder->arena, builder->prefix, str_from(naming.key));
    if (name->len == 0)
        return true;

    const char *problem = NULL;
    if (chosen.len ? !header_name_is_plain(*name) : !str_is_token(*name))
        problem = "is not a valid header name";
    else if (header_name_is_reserved(*name))
        problem = "is a reserved header";
    else if (webhook_scheme_has(builder->scheme, *name))
        problem = "is already the name of another webhook header";
    if (problem)
        return fail(builder->err, ERR_INVALID, "%s: \"%.*s\" %s",
                    naming.chosen.ptr ? naming.setting : SETTING("HEADER_PREFIX"), STR_ARG(*name),
                    problem);
    builder->scheme->header_count++;
    return true;
}

static bool add_header(Builder *builder, Naming naming, const char *template)
{
    HeaderGroup *group = builder->group;
    PlainHeader header;
    if (!claim_name(builder, naming, &header.name))
        return false;
    if (header.name.len == 0)
        return true;
    if (!plain_header_parse(builder->arena, str_from(template), &header.value, builder->err))
        return fail_within(builder->err, "%s: %.*s", naming.setting, STR_ARG(header.name));
    ARENA_APPEND(builder->arena, group->headers, group->header_count, header);
    return true;
}

/* `setting` is what the names of the signature's settings start with. */
static bool add_signature(Builder *builder, const SignatureSettings *settings, const char *setting)
{
    const char *name_setting = arena_printf(builder->arena, "%s_HEADER_NAME", setting).ptr;
    Naming naming = {"signature", name_setting, settings->header_name};
    Str name;
    if (!claim_name(builder, naming, &name))
        return false;
    builder->group->signature_name = name;
    return name.len == 0 ||
           signer_init(&builder->group->signer, builder->arena, settings, setting, builder->err);
}

static bool add_standard_headers(Builder *builder)
{
    return add_header(builder, (Naming){.key = "id"}, EVENT_ID) &&
           add_header(builder, (Naming){.key = "timestamp"}, timestamp_templates[TIMESTAMP_UNIX]) &&
           add_signature(builder, &standard_signature, SETTING("SIGNATURE"));
}

static bool add_default_headers(Builder *builder, const WebhookSettings *settings)
{
    Naming id = {"event-id", SETTING("EVENT_ID_HEADER_NAME"), settings->event_id_header_name};
    Naming topic = {"topic", SETTING("TOPIC_HEADER_NAME"), settings->topic_header_name};
    Naming time = {"timestamp", SETTING("TIMESTAMP_HEADER_NAME"), settings->timestamp_header_name};
    return add_header(builder, id, EVENT_ID) && add_header(builder, topic, TOPIC) &&
           add_header(builder, time, timestamp_templates[settings->timestamp_format]) &&
           add_signature(builder, &settings->signature, SETTING("SIGNATURE"));
}

static bool build_primary(Builder *builder, const DestinationSettings *settings)
{
    builder->group = &builder->scheme->groups[GROUP_PRIMARY];
    bool ok =
        settings->webhook.mode == WEBHOOK_DEFAULT
            ? add_default_headers(builder, &settings->webhook)
            : add_standard_headers(builder) && add_header(builder, (Naming){.key = "topic"}, TOPIC);
    if (!ok || !settings->include_millisecond_timestamp)
        return ok;
    return add_header(builder, (Naming){.key = "timestamp-ms"},
                      TIME_AS("2006-01-02T15:04:05.999999999Z"));
}

static bool build_compat(Builder *builder, const WebhookSettings *settings)
{
    if (str_trim(settings->compat.header_name).len == 0) {
        if (settings->compat_headers.count)
            log_warn(SETTING("COMPAT_HEADERS") " has no effect without " SETTING(
                "COMPAT_SIGNATURE_HEADER_NAME"));
        return true;
    }
    builder->group = &builder->scheme->groups[GROUP_COMPAT];
    for (size_t i = 0; i < settings->compat_headers.count; i++) {
        StrPair header = settings->compat_headers.pairs[i];
        Naming naming = {.setting = SETTING("COMPAT_HEADERS"), .chosen = header.key};
        if (!add_header(builder, naming, arena_copy(builder->arena, header.value).ptr))
            return false;
    }
    return add_signature(builder, &settings->compat, SETTING("COMPAT_SIGNATURE"));
}

static bool build_standard(Builder *builder, const WebhookSettings *settings)
{
    const WebhookScheme *scheme = builder->scheme;
    if (settings->mode == WEBHOOK_STANDARD || !settings->standard_headers ||
        webhook_scheme_has(scheme, STR(STANDARD_PREFIX "id")) ||
        webhook_scheme_has(scheme, STR(STANDARD_PREFIX "timestamp")) ||
        webhook_scheme_has(scheme, STR(STANDARD_PREFIX "signature")))
        return true;
    builder->group = &builder->scheme->groups[GROUP_STANDARD];
    builder->prefix = STR(STANDARD_PREFIX);
    return add_standard_headers(builder);
}

bool webhook_secret_is_usable(const WebhookScheme *scheme, Arena *arena, Str secret)
{
    if (scheme->settings->mode == WEBHOOK_STANDARD &&
        !str_starts_with(secret, STR(STANDARD_SECRET_PREFIX)))
        return false;
    const HeaderGroup *primary = &scheme->groups[GROUP_PRIMARY];
    Str key = primary->signature_name.len ? signer_key(&primary->signer, arena, secret) : secret;
    return key.len > 0;
}

bool webhook_secret_generate(const WebhookScheme *scheme, Arena *arena, Str *secret, Error *err)
{
    enum { RANDOM_SIZE = 32 };
    Str bytes = random_bytes(arena, RANDOM_SIZE);
    Value values[] = {
        TEXT_VALUE(hex_encode(arena, bytes)),
        TEXT_VALUE(base64_encode(arena, bytes)),
        TEXT_VALUE(random_alphanumeric(arena, RANDOM_SIZE)),
    };
    if (!template_render(scheme->secret_template, arena, values, secret, err))
        return false;
    if (!webhook_secret_is_usable(scheme, arena, *secret))
        return fail(err, ERR_INVALID, "the secret is empty, or does not fit %s and %s",
                    SETTING("SIGNATURE_SECRET_ENCODING"), SETTING("SIGNATURE_SECRET_PREFIX"));
    return true;
}

static bool build_secret_template(Builder *builder, const WebhookSettings *settings)
{
    Str source = settings->signing_secret_template, secret;
    if (settings->mode == WEBHOOK_STANDARD)
        source = STR(STANDARD_SECRET_PREFIX "{{.RandomBase64}}");

    WebhookScheme *scheme = builder->scheme;
    if (!template_parse(builder->arena, source, secret_fields, &scheme->secret_template,
                        builder->err) ||
        !webhook_secret_generate(scheme, builder->arena, &secret, builder->err))
        return fail_within(builder->err, SETTING("SIGNING_SECRET_TEMPLATE"));
    return true;
}

static Str prefix_of(const WebhookSettings *settings)
{
    if (settings->header_prefix.ptr)
        return settings->header_prefix;
    return settings->mode == WEBHOOK_STANDARD ? STR(STANDARD_PREFIX) : STR("x-outpost-");
}

bool webhook_scheme_new(Arena *arena, const DestinationSettings *settings,
                        const WebhookScheme **out, Error *err)
{
    const WebhookSettings *webhook = &settings->webhook;
    WebhookScheme *scheme = ARENA_NEW(arena, WebhookScheme);
    scheme->settings = webhook;
    scheme->prefix = prefix_of(webhook);
    if (scheme->prefix.len && !str_is_token(scheme->prefix))
        return fail(err, ERR_INVALID, "%s: \"%.*s\" cannot start a header name",
                    SETTING("HEADER_PREFIX"), STR_ARG(scheme->prefix));

    Builder builder = {.arena = arena, .scheme = scheme, .prefix = scheme->prefix, .err = err};
    *out = scheme;
    return build_primary(&builder, settings) && build_compat(&builder, webhook) &&
           build_standard(&builder, webhook) && build_secret_template(&builder, webhook);
}
