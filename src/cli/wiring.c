#include "cli/wiring.h"

static bool wire_tenants(Arena *arena, const DestinationSettings *settings, OutboundRules *rules,
                         Error *err)
{
    Str webhook_proxy =
        settings->webhook.proxy_url.len ? settings->webhook.proxy_url : settings->proxy_url;
    return proxy_rules_new(arena, webhook_proxy, &rules->webhook_proxies, err) &&
           proxy_rules_new(arena, STR(""), &rules->service_proxies, err) &&
           proxy_chain_parse(arena, settings->proxy_url, &rules->broker_proxies, err) &&
           address_guard_new(arena, settings->block_private_addresses,
                             settings->private_address_allowlist, &rules->guard, err);
}

bool wire_ways_out(Arena *arena, const Settings *settings, WaysOut *ways, Error *err)
{
    *ways = (WaysOut){.tenants.user_agent = settings->http_user_agent,
                      .sink.user_agent = settings->http_user_agent};
    if (!wire_tenants(arena, &settings->destinations, &ways->tenants, err) ||
        !registry_new(arena, settings, &ways->tenants, &ways->registry, err) ||
        !address_guard_new(arena, false, (StrList){0}, &ways->sink.guard, err))
        return false;
    ways->sink.webhook_proxies = ways->sink.service_proxies = ways->tenants.service_proxies;
    ways->queue = ways->sink;
    return proxy_chain_parse(arena, settings->queue.proxy_url, &ways->queue.broker_proxies, err) ||
           fail_within(err, "PUBLISH_PROXY_URL");
}

EncryptionSecrets wire_encryption(const Settings *settings)
{
    return (EncryptionSecrets){settings->aes_encryption_secret,
                               settings->aes_encryption_secret_previous};
}

PostgresOptions wire_postgres(const Settings *settings)
{
    return (PostgresOptions){
        .url = settings->postgres_url,
        .deployment_id = settings->deployment_id,
        .encryption_secrets = wire_encryption(settings),
        .lease = SECONDS(settings->retry.visibility_timeout_seconds),
    };
}

RedisOptions wire_redis(const Settings *settings)
{
    const RedisSettings *redis = &settings->redis;
    return (RedisOptions){
        .host = redis->host,
        .port = (int)redis->port,
        .database = (int)redis->database,
        .username = redis->username,
        .password = redis->password,
        .tls = redis->tls_enabled,
        .tls_verify = redis->tls_verify,
        .cluster = redis->cluster_enabled,
        .cluster_host_override = redis->dev_cluster_host_override ? redis->host : (Str){0},
    };
}

IdentityFiles wire_tls(const Settings *settings)
{
    Str certificate = settings->api_tls_cert_file, key = settings->api_tls_key_file;
    return (IdentityFiles){certificate.len ? certificate.ptr : NULL, key.len ? key.ptr : NULL};
}
