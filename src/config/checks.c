#include "config/checks.h"

#include <ctype.h>

#define MAX_DEPLOYMENT_ID 64

static bool check_bearer_token(Str token, Error *err)
{
    return str_trim(token).len == token.len ||
           fail(err, ERR_INVALID, "starts or ends with a space, which HTTP would drop");
}

bool check_api_key(const Settings *settings, Error *err)
{
    return check_bearer_token(settings->api_key, err);
}

bool check_previous_api_key(const Settings *settings, Error *err)
{
    return check_bearer_token(settings->api_key_previous, err);
}

bool check_tls_key(const Settings *settings, Error *err)
{
    return settings->api_tls_cert_file.len ||
           fail(err, ERR_INVALID, "means nothing without API_TLS_CERT_FILE");
}

bool check_deployment_id(const Settings *settings, Error *err)
{
    Str id = settings->deployment_id;
    if (id.len > MAX_DEPLOYMENT_ID)
        return fail(err, ERR_INVALID, "must be at most %d characters long", MAX_DEPLOYMENT_ID);
    for (size_t i = 0; i < id.len; i++)
        if (!isalnum((unsigned char)id.ptr[i]) && id.ptr[i] != '_' && id.ptr[i] != '-')
            return fail(err, ERR_INVALID, "may contain only letters, digits, _ and -");
    return true;
}

bool check_retry_interval(const Settings *settings, Error *err)
{
    if (settings->retry.interval_seconds < 1 && !settings->retry.schedule.count)
        return fail(err, ERR_INVALID, "must be at least 1 unless RETRY_SCHEDULE is set");
    return true;
}

bool has_postgres(const Settings *settings)
{
    return settings->postgres_url.len > 0;
}

bool otel_is_off(const Settings *settings)
{
    return !settings->otel.service_name.len;
}

bool check_redis_host(const Settings *settings, Error *err)
{
    if (settings->redis.host.len && !has_postgres(settings))
        return fail(err, ERR_INVALID,
                    "needs POSTGRES_URL, since Redis holds no records; set that, or remove this "
                    "setting to store in DATA_DIR");
    return true;
}

bool check_redis_cluster(const Settings *settings, Error *err)
{
    if (settings->redis.cluster_enabled && settings->redis.database != 0)
        return fail(err, ERR_INVALID, "a cluster has only database 0; remove REDIS_DATABASE");
    return true;
}

bool check_service(const Settings *settings, Error *err)
{
    if (settings->service != SERVICE_ALL && !settings->redis.host.len)
        return fail(err, ERR_INVALID,
                    "needs POSTGRES_URL and REDIS_HOST, through which the roles share their work");
    return true;
}

bool check_sqs_role(const Settings *settings, Error *err)
{
    return settings->queue.sqs.role_arn.len ||
           fail(err, ERR_INVALID, "means nothing without PUBLISH_AWS_SQS_ROLE_ARN");
}

bool check_eventbridge_source(const Settings *settings, Error *err)
{
    Str source = settings->destinations.eventbridge_source;
    if (!source.len || str_starts_with(source, STR("aws.")))
        return fail(err, ERR_INVALID, "must not be blank, or start with \"aws.\"");
    return true;
}
