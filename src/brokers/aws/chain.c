#include "brokers/aws/chain.h"

#include "brokers/aws/profile.h"
#include "net/ip.h"

#define MAX_ROLES 8 /* One assumed with the keys of the next. */
#define ECS_ORIGIN "http://169.254.170.2"
#define INSTANCE_ORIGIN "http://169.254.169.254"
#define INSTANCE_ORIGIN_V6 "http://[fd00:ec2::254]"

/* Each step below leaves the identity empty if it has nothing to offer, and fails only for a
 * mistake. Passing over a mistake would sign as someone whom the operator did not intend. */
typedef struct {
    Arena *arena;
    const Outbound *outbound;
    Str sts_region;
    AwsProfiles profiles;
    AwsIdentity identity;
} Chain;

static Str variable(const char *name)
{
    return str_from(getenv(name));
}

static Str either(Str first, Str second)
{
    return first.len ? first : second;
}

Str aws_environment_endpoint(const char *name)
{
    return either(variable(name), variable("AWS_ENDPOINT_URL"));
}

Str aws_environment_region(void)
{
    return either(variable("AWS_REGION"), variable("AWS_DEFAULT_REGION"));
}

static bool is_found(const Chain *chain)
{
    return chain->identity.keys.id.len || chain->identity.credentials;
}

static bool use_keys(Chain *chain, AwsKeys keys, const char *where, Error *err)
{
    if (!keys.id.len != !keys.secret.len)
        return fail(err, ERR_INVALID, "%s must give both an access key id and its secret", where);
    if (keys.id.len)
        chain->identity.keys = keys;
    return true;
}

/* The identity so far, if there is one, signs the call. */
static bool assume(Chain *chain, AwsRole role, Error *err)
{
    AwsClient sts = {
        .service = &aws_sts,
        .region = chain->sts_region,
        .keys = chain->identity.keys,
        .credentials = chain->identity.credentials,
    };
    if (!aws_client_locate(&sts, chain->arena, aws_environment_endpoint("AWS_ENDPOINT_URL_STS")))
        return fail(err, ERR_INVALID,
                    "AWS_ENDPOINT_URL_STS or AWS_ENDPOINT_URL is not an http or https URL");
    role.session_name = either(role.session_name, STR("postern"));
    chain->identity =
        (AwsIdentity){.credentials = aws_role_provider(chain->arena, chain->outbound, sts, role)};
    return true;
}

static bool try_environment(Chain *chain, Error *err)
{
    AwsKeys keys = {variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"),
                    variable("AWS_SESSION_TOKEN")};
    return use_keys(chain, keys, "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", err);
}

static bool try_web_identity(Chain *chain, Error *err)
{
    AwsRole role = {
        .arn = variable("AWS_ROLE_ARN"),
        .session_name = variable("AWS_ROLE_SESSION_NAME"),
        .token_file = variable("AWS_WEB_IDENTITY_TOKEN_FILE"),
    };
    if (role.token_file.len && !role.arn.len)
        return fail(err, ERR_INVALID, "AWS_WEB_IDENTITY_TOKEN_FILE needs AWS_ROLE_ARN");
    return !role.token_file.len || assume(chain, role, err);
}

/* Keys may travel in the clear only where they cannot leave the machine. */
static bool is_safe_container_url(Arena *arena, Str text)
{
    static const Str hosts[] = {STR_INIT("localhost"), STR_INIT("169.254.170.2"),
                                STR_INIT("169.254.170.23"), STR_INIT("fd00:ec2::23")};
    Url url;
    IpAddress ip;
    return url_parse(arena, text, &url) &&
           (url_uses_tls(&url) || str_list_has((StrList){hosts, COUNT_OF(hosts)}, url.host) ||
            (ip_parse(url.host, &ip) && ip_is_loopback(ip)));
}

static bool try_container(Chain *chain, Error *err)
{
    Str path = variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    Str url = path.len ? ARENA_CONCAT(chain->arena, STR(ECS_ORIGIN), path)
                       : variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
    if (!url.len)
        return true;
    if (!is_safe_container_url(chain->arena, url))
        return fail(err, ERR_INVALID,
                    "AWS_CONTAINER_CREDENTIALS_FULL_URI must be https, or on loopback, or the "
                    "address of ECS or EKS");
    chain->identity.credentials = aws_container_provider(
        chain->arena, chain->outbound, url, variable("AWS_CONTAINER_AUTHORIZATION_TOKEN"),
        variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"));
    return true;
}

static bool try_instance(Chain *chain, Error *err)
{
    if (str_eq_fold(variable("AWS_EC2_METADATA_DISABLED"), STR("true")))
        return true;
    bool is_v6 = str_eq_fold(variable("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"), STR("IPv6"));
    Str origin = either(variable("AWS_EC2_METADATA_SERVICE_ENDPOINT"),
                        is_v6 ? STR(INSTANCE_ORIGIN_V6) : STR(INSTANCE_ORIGIN));
    Url url;
    if (!url_parse(chain->arena, origin, &url))
        return fail(err, ERR_INVALID,
                    "AWS_EC2_METADATA_SERVICE_ENDPOINT is not an http or https URL");
    chain->identity.credentials = aws_instance_provider(chain->arena, chain->outbound, origin);
    return true;
}

static bool try_named_source(Chain *chain, Str source, Error *err)
{
    if (str_eq_fold(source, STR("Environment")))
        return try_environment(chain, err);
    if (str_eq_fold(source, STR("EcsContainer")))
        return try_container(chain, err);
    if (str_eq_fold(source, STR("Ec2InstanceMetadata")))
        return try_instance(chain, err);
    return true;
}

#define SETTING(profile, name) strmap_get(profile, STR(name))

static bool try_profile_keys(Chain *chain, StrMap profile, Error *err)
{
    if (SETTING(profile, "sso_session").len || SETTING(profile, "sso_start_url").len)
        return fail(err, ERR_INVALID,
                    "single sign-on is not supported; in another profile, set credential_process = "
                    "aws configure export-credentials --profile <this one> --format process");
    AwsKeys keys = {SETTING(profile, "aws_access_key_id"),
                    SETTING(profile, "aws_secret_access_key"),
                    SETTING(profile, "aws_session_token")};
    if (!use_keys(chain, keys, "it", err))
        return false;
    Str command = SETTING(profile, "credential_process");
    if (!is_found(chain) && command.len)
        chain->identity.credentials = aws_process_provider(chain->arena, chain->outbound, command);
    return true;
}

static bool try_profile(Chain *chain, Str name, int depth, Error *err);

static bool find_role_source(Chain *chain, StrMap profile, Str name, int depth, Error *err)
{
    Str source = SETTING(profile, "source_profile");
    bool ok;
    if (str_eq(source, name))
        ok = try_profile_keys(chain, profile, err);
    else if (source.len)
        ok = try_profile(chain, source, depth + 1, err);
    else
        ok = try_named_source(chain, SETTING(profile, "credential_source"), err);
    return ok && (is_found(chain) || fail(err, ERR_INVALID,
                                          "role_arn needs a source_profile or credential_source "
                                          "that has credentials"));
}

static bool use_profile(Chain *chain, StrMap profile, Str name, int depth, Error *err)
{
    AwsRole role = {
        .arn = SETTING(profile, "role_arn"),
        .session_name = SETTING(profile, "role_session_name"),
        .token_file = SETTING(profile, "web_identity_token_file"),
    };
    /* As another's source, a profile gives its own keys in preference to its role. */
    if (!role.arn.len || (depth > 0 && SETTING(profile, "aws_access_key_id").len))
        return try_profile_keys(chain, profile, err);
    if (role.token_file.len)
        return assume(chain, role, err);
    if (SETTING(profile, "mfa_serial").len)
        return fail(err, ERR_INVALID, "mfa_serial is not supported: nobody is here to type a code");
    role.external_id = SETTING(profile, "external_id");
    return find_role_source(chain, profile, name, depth, err) && assume(chain, role, err);
}

static bool try_profile(Chain *chain, Str name, int depth, Error *err)
{
    StrMap profile;
    if (depth > MAX_ROLES)
        return fail(err, ERR_INVALID, "source_profile leads in a circle, or through over %d roles",
                    MAX_ROLES);
    if (!aws_profile_find(chain->arena, &chain->profiles, name, &profile))
        return fail(err, ERR_INVALID, "there is no AWS profile \"%.*s\"", STR_ARG(name));
    return use_profile(chain, profile, name, depth, err) ||
           fail_within(err, "profile \"%.*s\"", STR_ARG(name));
}

static bool try_shared_files(Chain *chain, Error *err)
{
    if (!aws_profiles_read(chain->arena, &chain->profiles, err))
        return false;
    Str name = variable("AWS_PROFILE");
    StrMap profile;
    if (!name.len && !aws_profile_find(chain->arena, &chain->profiles, STR("default"), &profile))
        return true;
    return try_profile(chain, either(name, STR("default")), 0, err);
}

static bool follow_chain(Chain *chain, Error *err)
{
    static bool (*const steps[])(Chain *, Error *) = {
        try_environment, try_web_identity, try_shared_files, try_container, try_instance};
    for (size_t i = 0; i < COUNT_OF(steps) && !is_found(chain); i++)
        if (!steps[i](chain, err))
            return false;
    return is_found(chain) ||
           fail(err, ERR_INVALID,
                "no AWS credentials: set an access key id and its secret, or provide them in the "
                "environment, a profile, or the role of the container or machine");
}

bool aws_identity_find(Arena *arena, const Outbound *outbound, const SqsSettings *settings,
                       Str region, AwsIdentity *identity, Error *err)
{
    Chain chain = {
        .arena = arena,
        .outbound = outbound,
        .sts_region = either(settings->sts_region, region),
        .identity.keys = {.id = settings->access_key_id, .secret = settings->secret_access_key},
    };
    AwsRole role = {
        .arn = settings->role_arn,
        .session_name = settings->role_session_name,
        .external_id = settings->external_id,
    };
    if (!follow_chain(&chain, err) || (role.arn.len && !assume(&chain, role, err))) {
        aws_credentials_close(chain.identity.credentials);
        return false;
    }
    *identity = chain.identity;
    return true;
}
