#include "brokers/aws/credentials.h"

#include "base/backoff.h"
#include "base/log.h"

#include <stdio.h>

#define RENEWAL_MARGIN SECONDS(15 * 60)
#define USE_MARGIN SECONDS(60)
/* During an outage EC2 hands out keys that seem to have expired, and AWS goes on honouring them. */
#define SHORTEST_LIFE SECONDS(2)
#define MAX_CONNECTIONS 2

AwsKeys aws_keys_copy(Arena *arena, AwsKeys keys)
{
    return (AwsKeys){arena_copy(arena, keys.id), arena_copy(arena, keys.secret),
                     arena_copy(arena, keys.session)};
}

void aws_credentials_init(AwsCredentials *credentials, const Outbound *outbound,
                          const ProxyRules *proxies, void (*fetch)(AwsCredentials *credentials))
{
    const OutboundRules *rules = outbound->rules;
    HttpClientOptions options = {rules->guard, proxies, rules->user_agent,
                                 .max_connections = MAX_CONNECTIONS};
    *credentials = (AwsCredentials){
        .fetch = fetch, .loop = outbound->loop, .http = http_client_new(outbound->loop, options)};
}

void aws_credentials_close(AwsCredentials *credentials)
{
    if (!credentials)
        return;
    LIST_EACH(wait, &credentials->waits, AwsKeysWait, link)
        timer_stop(&wait->timer);
    if (credentials->abandon)
        credentials->abandon(credentials);
    http_client_free(credentials->http);
    arena_release(&credentials->scratch);
    arena_release(&credentials->arena);
}

static bool are_usable(const AwsCredentials *credentials)
{
    return clock_monotonic() < credentials->usable_until;
}

bool aws_credentials_are_ready(AwsCredentials *credentials)
{
    if (!credentials->is_fetching && clock_monotonic() >= credentials->renew_at) {
        credentials->is_fetching = true;
        arena_release(&credentials->scratch);
        credentials->fetch(credentials);
    }
    return are_usable(credentials);
}

static void end_wait(Timer *timer)
{
    AwsKeysWait *wait = CONTAINER_OF(timer, AwsKeysWait, timer);
    AwsCredentials *credentials = wait->credentials;
    list_remove(&credentials->waits, &wait->link);
    const char *problem =
        credentials->failures ? credentials->problem.message : "they did not come in time";
    wait->resume(wait, are_usable(credentials) ? NULL : problem);
}

void aws_credentials_wait(AwsCredentials *credentials, AwsKeysWait *wait, Micros timeout)
{
    wait->credentials = credentials;
    list_push(&credentials->waits, &wait->link);
    timer_init(&wait->timer, credentials->loop, end_wait);
    timer_start(&wait->timer, credentials->is_fetching ? timeout : 0);
}

static void end_fetch(AwsCredentials *credentials)
{
    credentials->is_fetching = false;
    LIST_EACH(wait, &credentials->waits, AwsKeysWait, link)
        timer_start(&wait->timer, 0);
}

void aws_credentials_fail(AwsCredentials *credentials, const char *format, ...)
{
    char *message = credentials->problem.message;
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof credentials->problem.message, format, args);
    va_end(args);
    /* While the old keys serve, no call fails, and so nothing else would tell of it. */
    if (are_usable(credentials) && credentials->failures == 0)
        log_warn("cannot renew the AWS credentials", LOG_TEXT("error", message));
    credentials->renew_at = clock_monotonic() + backoff_next(&credentials->failures);
    end_fetch(credentials);
}

static void schedule_renewal(AwsCredentials *credentials, Micros expires_at)
{
    if (expires_at == TIME_NEVER) {
        credentials->renew_at = credentials->usable_until = TIME_NEVER;
        return;
    }
    Micros life = MAX(expires_at - clock_wall(), SHORTEST_LIFE);
    Micros end = clock_monotonic() + life;
    credentials->renew_at = end - MIN(life / 2, RENEWAL_MARGIN);
    credentials->usable_until = end - MIN(life / 4, USE_MARGIN);
}

void aws_credentials_renew(AwsCredentials *credentials, const char *origin, AwsKeys keys,
                           Str expiry)
{
    Micros expires_at = TIME_NEVER;
    if (!keys.id.len || !keys.secret.len || (expiry.len && !time_parse(expiry, &expires_at))) {
        aws_credentials_fail(credentials, "the answer of %s holds no valid keys", origin);
        return;
    }
    arena_release(&credentials->arena);
    credentials->keys = aws_keys_copy(&credentials->arena, keys);
    credentials->failures = 0;
    schedule_renewal(credentials, expires_at);
    end_fetch(credentials);
}
