/* Keys from the container or the machine that this server runs in. */
#include "brokers/aws/providers.h"

#include "base/encoding.h"

#define MAX_REPLY_BYTES KIB(64)
/* Off EC2 nothing answers at all, and that should be reported soon. */
#define INSTANCE_TIMEOUT SECONDS(3)
#define ROLES_PATH "/latest/meta-data/iam/security-credentials/"

typedef struct MetadataProvider {
    AwsCredentials credentials;
    const char *title;
    Micros timeout;
    Str url, token, token_file;

    HttpCall call;
    StrPair header; /* Sent if it has a value. */
    void (*next)(struct MetadataProvider *provider, Str answer);
} MetadataProvider;

static void on_response(Op *op)
{
    MetadataProvider *provider = CONTAINER_OF(op, MetadataProvider, call.op);
    const HttpResponse *response = &provider->call.response;
    if (response->outcome != HTTP_ANSWERED)
        aws_credentials_fail(&provider->credentials, "cannot reach %s: %.*s", provider->title,
                             STR_ARG(response->cause));
    else if (response->status != 200)
        aws_credentials_fail(&provider->credentials,
                             "%s answered %d; check that a role is attached", provider->title,
                             response->status);
    else
        provider->next(provider, str_trim(response->body));
}

static void ask(MetadataProvider *provider, const char *method, Str path,
                void (*next)(MetadataProvider *provider, Str answer))
{
    Arena *arena = &provider->credentials.scratch;
    provider->next = next;
    provider->call = (HttpCall){
        .op.resume = on_response,
        .arena = arena,
        .method = method,
        .url = ARENA_CONCAT(arena, provider->url, path),
        .headers = &provider->header,
        .header_count = provider->header.value.len > 0,
        .timeout = provider->timeout,
        .max_response_bytes = MAX_REPLY_BYTES,
    };
    http_client_send(provider->credentials.http, &provider->call);
}

static void on_keys(MetadataProvider *provider, Str answer)
{
    aws_credentials_renew_from_json(&provider->credentials, provider->title, answer, "Token");
}

static void ask_container(AwsCredentials *credentials)
{
    MetadataProvider *provider = CONTAINER_OF(credentials, MetadataProvider, credentials);
    provider->header = (StrPair){STR("Authorization"), provider->token};
    if (!provider->token_file.len ||
        aws_credentials_read_token(credentials, provider->token_file, &provider->header.value))
        ask(provider, "GET", STR(""), on_keys);
}

static void on_role_name(MetadataProvider *provider, Str name)
{
    Arena *arena = &provider->credentials.scratch;
    Str path = ARENA_CONCAT(arena, STR(ROLES_PATH), percent_encode_except(arena, name, "+=,@"));
    ask(provider, "GET", path, on_keys);
}

static void on_session_token(MetadataProvider *provider, Str token)
{
    provider->header = (StrPair){STR("X-aws-ec2-metadata-token"), token};
    ask(provider, "GET", STR(ROLES_PATH), on_role_name);
}

static void ask_instance(AwsCredentials *credentials)
{
    MetadataProvider *provider = CONTAINER_OF(credentials, MetadataProvider, credentials);
    provider->header = (StrPair){STR("X-aws-ec2-metadata-token-ttl-seconds"), STR("60")};
    ask(provider, "PUT", STR("/latest/api/token"), on_session_token);
}

AwsCredentials *aws_container_provider(Arena *arena, const Outbound *outbound, Str url, Str token,
                                       Str token_file)
{
    MetadataProvider *provider = ARENA_NEW(arena, MetadataProvider);
    *provider = (MetadataProvider){
        .title = "the container's credential endpoint",
        .timeout = AWS_FETCH_TIMEOUT,
        .url = url,
        .token = token,
        .token_file = token_file,
    };
    aws_credentials_init(&provider->credentials, outbound, &proxy_never, ask_container);
    return &provider->credentials;
}

AwsCredentials *aws_instance_provider(Arena *arena, const Outbound *outbound, Str origin)
{
    origin.len -= str_ends_with(origin, STR("/"));
    MetadataProvider *provider = ARENA_NEW(arena, MetadataProvider);
    *provider = (MetadataProvider){
        .title = "EC2's metadata service (no keys or other source is set up)",
        .timeout = INSTANCE_TIMEOUT,
        .url = origin,
    };
    aws_credentials_init(&provider->credentials, outbound, &proxy_never, ask_instance);
    return &provider->credentials;
}
