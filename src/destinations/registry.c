#include "destinations/registry.h"

#include "destinations/rules.h"
#include "destinations/schema.h"
#include "model/validate.h"

/* In the order that GET /destination-types lists them. */
static const DestinationType *const types[] = {
    &webhook_type,  &hookdeck_type,        &aws_sqs_type,           &aws_kinesis_type,
    &aws_s3_type,   &aws_eventbridge_type, &gcp_pubsub_type,        &azure_servicebus_type,
    &rabbitmq_type, &kafka_type,           &cloudflare_queues_type,
};

typedef struct {
    const DestinationType *type;
    TypeContext context;
    Str schema;
} Entry;

struct Registry {
    Entry entries[COUNT_OF(types)];
    Str schemas;
};

bool registry_new(Arena *arena, const Settings *settings, const OutboundRules *rules,
                  const Registry **out, Error *err)
{
    Registry *registry = ARENA_NEW(arena, Registry);
    JsonOut schemas = json_new_array(arena);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const DestinationType *type = types[i];
        Entry *entry = &registry->entries[i];
        entry->type = type;
        entry->context = (TypeContext){
            .settings = &settings->destinations, .rules = rules, .description = type->description};
        if (type->setup && !type->setup(&entry->context, arena, err))
            return false;
        if (!schema_build(arena, type, &entry->context, &entry->schema, err))
            return false;
        json_add_raw(schemas, NULL, entry->schema);
    }
    registry->schemas = json_write(schemas);
    *out = registry;
    return true;
}

static const Entry *find_entry(const Registry *registry, Str name)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (str_eq(name, str_from(types[i]->name)))
            return &registry->entries[i];
    return NULL;
}

static bool fail_unknown_type(Str name, Error *err)
{
    return fail(err, ERR_INVALID, "no provider registered for destination type: %.*s",
                STR_ARG(name));
}

Str registry_schemas(const Registry *registry)
{
    return registry->schemas;
}

Str registry_schema(const Registry *registry, Str type)
{
    const Entry *entry = find_entry(registry, type);
    return entry ? entry->schema : (Str){0};
}

static bool merge_edit(const DestinationType *type, const ConfigEdit *edit, Revision *revision,
                       Error *err)
{
    Arena *arena = revision->arena;
    bool is_patch = revision->before != NULL;
    return fields_merge(arena, type->config_fields, "config", edit->config, is_patch,
                        &revision->config, err) &&
           fields_merge(arena, type->credential_fields, "credentials", edit->credentials, is_patch,
                        &revision->credentials, err) &&
           read_string_map(arena, "credentials", edit->credentials, MAP_COERCED,
                           &revision->request_credentials, err);
}

static bool check_endpoints(const Entry *entry, StrMap config, Error *err)
{
    for (const Field *field = entry->type->config_fields; field->key; field++)
        if (!type_offers(&entry->context, field) && strmap_get(config, str_from(field->key)).len)
            return fail_rule(err, "config", field->key, "forbidden");
    return true;
}

static bool check_revision(const Entry *entry, Revision *revision, Error *err)
{
    const DestinationType *type = entry->type;
    Arena *arena = revision->arena;
    bool ok = fields_check(arena, type->config_fields, "config", revision->config, err);
    ok &= fields_check(arena, type->credential_fields, "credentials", revision->credentials, err);
    ok &= check_endpoints(entry, revision->config, err);
    return ok && (!type->configure || type->configure(&entry->context, revision, err));
}

bool registry_configure(const Registry *registry, Arena *arena, const ConfigEdit *edit,
                        Destination *destination, Error *err)
{
    /* What was stored under other rules must not stand in the way of disabling or relabelling. */
    if (destination->lane && !edit->config && !edit->credentials)
        return true;
    const Entry *entry = find_entry(registry, destination->type);
    if (!entry)
        return fail_unknown_type(destination->type, err);

    Revision revision = {
        .arena = arena,
        .by_admin = edit->by_admin,
        .is_trial = edit->is_trial,
        .now = clock_wall(),
        .before = destination->lane ? destination : NULL,
        .config = destination->config,
        .credentials = destination->credentials,
    };
    if (!merge_edit(entry->type, edit, &revision, err) || !check_revision(entry, &revision, err))
        return false;
    destination->config = revision.config;
    destination->credentials = revision.credentials;
    return true;
}

DestinationView registry_view(const Registry *registry, Arena *arena,
                              const Destination *destination)
{
    const Entry *entry = find_entry(registry, destination->type);
    if (!entry) /* There is no telling which of its values are sensitive. */
        return (DestinationView){0};

    DestinationView view = {
        .config = fields_show(arena, entry->type->config_fields, destination->config),
        .credentials = fields_show(arena, entry->type->credential_fields, destination->credentials),
    };
    entry->type->view(arena, destination, &view);
    return view;
}

static Str without_login_or_query(Arena *arena, Str text)
{
    UrlParts url = url_split(text);
    if (!url.prefix.len)
        return text;
    Str path = str_cut(&url.resource, '?');
    return ARENA_CONCAT(arena, url.prefix, url.userinfo.ptr ? STR("****@") : STR(""), url.server,
                        path, url.resource.ptr ? STR("?****") : STR(""));
}

/* It need not be well-formed, so the login is taken to end at the last @. */
static Str server_without_login(Arena *arena, Str text)
{
    const char *at = memrchr(text.ptr, '@', text.len);
    return at ? ARENA_CONCAT(arena, STR("****"), str_skip(text, at - text.ptr)) : text;
}

StrMap registry_discreet_config(const Registry *registry, Arena *arena,
                                const Destination *destination)
{
    const Entry *entry = find_entry(registry, destination->type);
    StrMap config = {0};
    for (const Field *field = entry ? entry->type->config_fields : NULL; field && field->key;
         field++) {
        Str key = str_from(field->key), value = strmap_get(destination->config, key);
        if (!value.len || field->sensitive || field->kind == FIELD_HEADERS)
            continue;
        if (field->is_server)
            value = server_without_login(arena, value);
        strmap_set(arena, &config, key, without_login_or_query(arena, value));
    }
    return config;
}

bool registry_open_sender(const Registry *registry, const Outbound *outbound,
                          const Destination *destination, Sender **out, Error *err)
{
    const Entry *entry = find_entry(registry, destination->type);
    if (!entry)
        return fail_unknown_type(destination->type, err);

    const DestinationType *type = entry->type;
    if (fields_check_required(type->config_fields, "config", destination->config, err) &&
        fields_check_required(type->credential_fields, "credentials", destination->credentials,
                              err) &&
        check_endpoints(entry, destination->config, err) &&
        type->open(&entry->context, outbound, destination, out, err))
        return true;

    /* An attempt has room for one line, and "validation error" would tell nobody anything. */
    Error problem = *err;
    Str details = str_from(problem.details);
    Str reason = details.len ? str_cut(&details, '\n') : str_from(problem.message);
    return fail(err, problem.kind, "%.*s", STR_ARG(reason));
}
