/* The temporary keys that STS, a container's endpoint or a machine's give out. */
#include "scripted_http.h"
#include "target.h"

#include "brokers/aws/providers.h"

#define ORIGIN STR("http://keys.invalid")
#define KEYS_AS_JSON                                                    \
    "{\"AccessKeyId\":\"A\",\"SecretAccessKey\":\"S\",\"Token\":\"T\"," \
    "\"Expiration\":\"2999-01-01T00:00:00Z\"}"

FUZZ_SEEDS(STR_INIT("<Credentials><AccessKeyId>A</AccessKeyId><SecretAccessKey>S&#43;&amp;"
                    "</SecretAccessKey><SessionToken>T</SessionToken>"
                    "<Expiration>2999-01-01T00:00:00.5+01:00</Expiration></Credentials>"),
           STR_INIT(KEYS_AS_JSON), STR_INIT("token\nrole\n" KEYS_AS_JSON));

typedef enum { FROM_STS, FROM_CONTAINER, FROM_MACHINE, PROVIDERS } Provider;

typedef struct {
    Caller caller;
    Provider provider;
    Arena *arena;
    AwsCredentials *credentials;
    bool has_keys;
} Fetch;

static AwsCredentials *new_provider(const Fetch *fetch, const Outbound *outbound)
{
    if (fetch->provider == FROM_CONTAINER)
        return aws_container_provider(fetch->arena, outbound, ORIGIN, (Str){0}, (Str){0});
    if (fetch->provider == FROM_MACHINE)
        return aws_instance_provider(fetch->arena, outbound, ORIGIN);
    AwsClient sts = {.service = &aws_sts, .region = STR("us-east-1")};
    HOLDS(aws_client_locate(&sts, fetch->arena, ORIGIN));
    return aws_role_provider(fetch->arena, outbound, sts, (AwsRole){.arn = STR("role")});
}

static void start(Caller *caller, const Outbound *outbound)
{
    Fetch *fetch = CONTAINER_OF(caller, Fetch, caller);
    fetch->credentials = new_provider(fetch, outbound);
    HOLDS(!aws_credentials_are_ready(fetch->credentials));
}

static void finish(Caller *caller)
{
    Fetch *fetch = CONTAINER_OF(caller, Fetch, caller);
    const AwsCredentials *credentials = fetch->credentials;
    fetch->has_keys = credentials->keys.id.len > 0;
    if (fetch->has_keys)
        HOLDS(credentials->keys.secret.len && credentials->renew_at <= credentials->usable_until);
    else
        HOLDS(credentials->is_fetching || credentials->problem.message[0]);
    /* STS's always expire. */
    HOLDS(fetch->provider != FROM_STS || credentials->renew_at != TIME_NEVER);
    aws_credentials_close(fetch->credentials);
}

bool fuzz_target(Arena *arena, Str input)
{
    bool has_keys = false;
    for (Provider provider = 0; provider < PROVIDERS; provider++) {
        Fetch fetch = {{.open = start, .close = finish}, provider, .arena = arena};
        run_script(&fetch.caller, input);
        has_keys |= fetch.has_keys;
    }
    return has_keys;
}
