#include "config/table.h"

#include "config/checks.h"
#include "config/portal_checks.h"

#define YEAR (365 * 24 * 3600LL) /* Ten of these, in microseconds, are far from overflowing. */
#define HOUR_MS 3600000
#define PETABYTE (1LL << 50)
#define LARGEST_BODY (512 << 20)

/* A row's type follows from its member, so the two cannot disagree. Enums match `unsigned`. */
// clang-format off
#define AT(member) \
    .offset = offsetof(Settings, member), \
    .type = _Generic(((Settings *)0)->member, \
        Str: TYPE_TEXT, bool: TYPE_BOOL, int64_t: TYPE_INT, unsigned: TYPE_CHOICE, \
        StrList: TYPE_TEXT_LIST, IntList: TYPE_INT_LIST, StrMap: TYPE_TEXT_MAP)
#define WEBHOOK(variable, key) "DESTINATIONS_WEBHOOK_" variable, "destinations.webhook." key
#define IN_WEBHOOK(member) AT(destinations.webhook.member)
#define QUEUE(variable, key, member) \
    "PUBLISH_" variable, "publishmq." key, AT(queue.member), .trim = true
#define SINK(variable, key, member) \
    "OPERATOR_EVENTS_" variable, "operator_events." key, AT(operator_events.member), .trim = true
#define OTEL(variable, key, member) \
    "OTEL_" variable, "otel." key, AT(otel.member), .trim = true, .unless = otel_is_off
#define OTLP(variable, key, member) OTEL("EXPORTER_OTLP_" variable, "otlp." key, member)
#define OTEL_SIGNAL(SIGNAL, signal) \
    {OTEL(#SIGNAL "_EXPORTER", signal ".exporter", own[OTEL_##SIGNAL].exporter), \
     .choices = otel_exporters, .outranked_by = {"OTEL_EXPORTER"}, .help = "For " signal " alone."}, \
    {OTEL("EXPORTER_OTLP_" #SIGNAL "_PROTOCOL", signal ".protocol", own[OTEL_##SIGNAL].protocol), \
     .choices = otel_protocols, .outranked_by = {"OTEL_EXPORTER_OTLP_PROTOCOL", "OTEL_PROTOCOL"}, \
     .help = "For " signal " alone."}, \
    {OTEL("EXPORTER_OTLP_" #SIGNAL "_ENDPOINT", signal ".endpoint", own[OTEL_##SIGNAL].endpoint), \
     .one_line = true, .mask = MASK_URL_PASSWORD, \
     .help = "For " signal " alone. Over HTTP, the whole URL."}, \
    {OTEL("EXPORTER_OTLP_" #SIGNAL "_HEADERS", signal ".headers", own[OTEL_##SIGNAL].headers), \
     .mask = MASK_ALL, .help = "For " signal " alone."}, \
    {OTEL("EXPORTER_OTLP_" #SIGNAL "_TIMEOUT", signal ".timeout", own[OTEL_##SIGNAL].timeout_ms), \
     .max = HOUR_MS, .help = "For " signal " alone, unless 0."}
#define OTEL_BATCHING(PREFIX, SIGNAL, signal, what, delay) \
    {OTEL(PREFIX "_SCHEDULE_DELAY", signal ".schedule_delay", batching[SIGNAL].interval_ms), \
     .fallback = (delay), .max = HOUR_MS, \
     .help = "How many milliseconds " what " wait for a batch to fill."}, \
    {OTEL(PREFIX "_MAX_QUEUE_SIZE", signal ".max_queue_size", batching[SIGNAL].max_queue_size), \
     .fallback = "16384", .min = 1, .max = 1 << 20, \
     .help = "How many " what " may wait. Further ones are dropped."}, \
    {OTEL(PREFIX "_MAX_EXPORT_BATCH_SIZE", signal ".max_export_batch_size", \
          batching[SIGNAL].max_batch_size), \
     .fallback = "1024", .min = 1, .max = 1 << 16, .help = "The most " what " in one request."}
#define PORTAL_TEXT(variable, key, member) \
    "PORTAL_" variable, "portal." key, AT(portal.member), .trim = true, .one_line = true
#define TURNS_OFF(member) \
    .status = SETTING_DEPRECATED, .type = TYPE_TURN_OFF, \
    .offset = offsetof(Settings, destinations.webhook.member)
#define HEADING(text) .status = SETTING_HEADING, .title = (text)
#define UNUSED .status = SETTING_UNUSED
#define REFUSED(reason) .status = SETTING_REFUSED, .help = (reason)

#define NO_CLICKHOUSE "Postern stores in DATA_DIR or at POSTGRES_URL, and not in ClickHouse"
#define CONTENT_TEMPLATE "{{.Body}}"
#define HEADER_TEMPLATE "v0={{.Signatures | join \",\"}}"

static const SettingChoice log_levels[] = {
    {"debug", LOG_LEVEL_DEBUG}, {"info", LOG_LEVEL_INFO}, {"warn", LOG_LEVEL_WARN},
    {"warning", LOG_LEVEL_WARN}, {"error", LOG_LEVEL_ERROR}, {"dpanic", LOG_LEVEL_ERROR},
    {"panic", LOG_LEVEL_ERROR}, {"fatal", LOG_LEVEL_ERROR}, {0}};
static const SettingChoice roles[] = {
    {"all", SERVICE_ALL}, {"api", SERVICE_API}, {"delivery", SERVICE_DELIVERY},
    {"log", SERVICE_LOG}, {0}};
static const SettingChoice auth_modes[] = {{"key", AUTH_KEY}, {"none", AUTH_NONE}, {0}};
static const SettingChoice themes[] = {
    {"none", THEME_ANY}, {"light", THEME_LIGHT}, {"dark", THEME_DARK}, {0}};
static const SettingChoice id_kinds[] = {
    {"uuidv7", ID_UUIDV7}, {"uuidv4", ID_UUIDV4}, {"nanoid", ID_NANOID}, {0}};
static const SettingChoice webhook_modes[] = {
    {"default", WEBHOOK_DEFAULT}, {"standard", WEBHOOK_STANDARD}, {0}};
static const SettingChoice timestamp_formats[] = {
    {"rfc3339", TIMESTAMP_RFC3339}, {"unix", TIMESTAMP_UNIX},
    {"iso8601_milli_no_offset", TIMESTAMP_MILLI_NO_OFFSET}, {0}};
static const SettingChoice encodings[] = {
    {"hex", SIGNATURE_HEX}, {"base64", SIGNATURE_BASE64}, {0}};
static const SettingChoice algorithms[] = {
    {"hmac-sha256", HMAC_SHA256}, {"hmac-sha1", HMAC_SHA1}, {0}};
static const SettingChoice secret_encodings[] = {
    {"raw", SECRET_RAW}, {"base64", SECRET_BASE64}, {"hex", SECRET_HEX}, {0}};
static const SettingChoice otel_exporters[] = {
    {"otlp", OTEL_EXPORTER_OTLP}, {"console", OTEL_EXPORTER_CONSOLE},
    {"stdout", OTEL_EXPORTER_CONSOLE}, {"none", OTEL_EXPORTER_NONE}, {0}};
static const SettingChoice otel_protocols[] = {
    {"grpc", OTEL_PROTOCOL_GRPC}, {"http/protobuf", OTEL_PROTOCOL_HTTP},
    {"http", OTEL_PROTOCOL_HTTP}, {0}};
static const SettingChoice otel_compressions[] = {
    {"none", OTEL_COMPRESSION_NONE}, {"gzip", OTEL_COMPRESSION_GZIP}, {0}};
static const SettingChoice otel_temporalities[] = {
    {"cumulative", OTEL_CUMULATIVE}, {"delta", OTEL_DELTA}, {"lowmemory", OTEL_DELTA}, {0}};
static const SettingChoice otel_samplers[] = {
    {"always_on", OTEL_SAMPLE_ALL}, {"always_off", OTEL_SAMPLE_NONE},
    {"traceidratio", OTEL_SAMPLE_RATIO},
    {"parentbased_always_on", OTEL_SAMPLE_AS_PARENT | OTEL_SAMPLE_ALL},
    {"parentbased_always_off", OTEL_SAMPLE_AS_PARENT | OTEL_SAMPLE_NONE},
    {"parentbased_traceidratio", OTEL_SAMPLE_AS_PARENT | OTEL_SAMPLE_RATIO}, {0}};

const Setting setting_table[] = {
    {HEADING("Server")},
    {"DATA_DIR", "data_dir", AT(data_dir), .fallback = "./data", .one_line = true,
     .help = "The folder for the store and the generated secrets."},
    {"API_HOST", "api_host", AT(api_host), .fallback = "0.0.0.0", .trim = true, .one_line = true,
     .help = "The address to listen on."},
    {"API_PORT", "api_port", AT(api_port), .fallback = "3333", .max = 65535,
     .help = "The port to listen on. 0 picks any free one."},
    {"API_TLS_CERT_FILE", "api_tls_cert_file", AT(api_tls_cert_file), .one_line = true,
     .help = "Serves HTTPS in place of HTTP, with this PEM certificate and the chain after it."},
    {"API_TLS_KEY_FILE", "api_tls_key_file", AT(api_tls_key_file), .one_line = true,
     .check = check_tls_key, .help = "Its private key, unless that is in the same file."},
    {"PUBLIC_HOST", "public_host", AT(public_host), .fallback = "0.0.0.0", .trim = true,
     .one_line = true, .help = "The address of the public port."},
    {"PUBLIC_PORT", "public_port", AT(public_port), .fallback = "", .max = 65535,
     .empty_is_off = true,
     .help = "A second port, with only the portal and what a tenant's token may call. 0 picks any "
             "free one."},
    {"PORTAL_PUBLIC_URL", "portal.public_url", AT(portal_public_url), .trim = true,
     .one_line = true, .check = check_public_url,
     .help = "Where tenants reach this server; portal links start with it."},
    {"LOG_LEVEL", "log_level", AT(log_level), .fallback = "info", .choices = log_levels,
     .any_case = true, .help = "The least severe lines to log. Levels above `error` mean `error`."},
    {"DEPLOYMENT_ID", "deployment_id", AT(deployment_id), .check = check_deployment_id,
     .help = "Keeps this deployment's tokens, PostgreSQL schema and Redis keys apart from "
             "others': up to 64 letters, digits, `_` and `-`."},

    {HEADING("Authentication and encryption")},
    {"API_AUTH", "api_auth", AT(api_auth), .fallback = "key", .choices = auth_modes,
     .help = "With `none`, anyone who can reach the port has full access."},
    {"API_KEY", "api_key", AT(api_key), .mask = MASK_ALL, .one_line = true, .check = check_api_key,
     .help = "The operator's bearer token. Generated for a new store."},
    {"API_JWT_SECRET", "api_jwt_secret", AT(api_jwt_secret), .mask = MASK_ALL,
     .help = "Signs tenants' tokens; without it there are none. Generated for a new store."},
    {"AES_ENCRYPTION_SECRET", "aes_encryption_secret", AT(aes_encryption_secret), .mask = MASK_ALL,
     .help = "Encrypts destinations' credentials in the store. Generated for a new store."},
    {"API_KEY_PREVIOUS", "api_key_previous", AT(api_key_previous), .mask = MASK_ALL,
     .one_line = true, .check = check_previous_api_key,
     .help = "A second API key, accepted while callers move from one to the other."},
    {"API_JWT_SECRET_PREVIOUS", "api_jwt_secret_previous", AT(api_jwt_secret_previous),
     .mask = MASK_ALL, .help = "Tokens signed with this are accepted too. None is issued with it."},
    {"AES_ENCRYPTION_SECRET_PREVIOUS", "aes_encryption_secret_previous",
     AT(aes_encryption_secret_previous), .mask = MASK_ALL,
     .help = "The secret that the store is under until `postern rekey` has finished."},

    {HEADING("PostgreSQL and Redis"), .help = "See [cluster.md](cluster.md)."},
    {"POSTGRES_URL", "postgres", AT(postgres_url), .trim = true, .one_line = true, .mask = MASK_ALL,
     .help = "Stores everything in this database, in place of `DATA_DIR`."},
    {"REDIS_HOST", "redis.host", AT(redis.host), .trim = true, .one_line = true,
     .check = check_redis_host,
     .help = "Shares the work between nodes through this server. Needs `POSTGRES_URL`."},
    {"REDIS_PORT", "redis.port", AT(redis.port), .fallback = "6379", .min = 1, .max = 65535,
     .help = "Its port."},
    {"REDIS_DATABASE", "redis.database", AT(redis.database), .fallback = "0", .max = INT32_MAX,
     .help = "Its database number."},
    {"REDIS_USERNAME", "redis.username", AT(redis.username), .help = "An ACL user."},
    {"REDIS_PASSWORD", "redis.password", AT(redis.password), .mask = MASK_ALL,
     .help = "That user's password, or the server's."},
    {"REDIS_TLS_ENABLED", "redis.tls_enabled", AT(redis.tls_enabled), .fallback = "false",
     .help = "Connects with TLS."},
    {"REDIS_TLS_VERIFY", "redis.tls_verify", AT(redis.tls_verify), .fallback = "true",
     .help = "Checks the certificate and its name. `SSL_CERT_FILE` can name a private CA."},
    {"REDIS_CLUSTER_ENABLED", "redis.cluster_enabled", AT(redis.cluster_enabled),
     .fallback = "false", .check = check_redis_cluster,
     .help = "The host is one node of a Redis Cluster."},
    {"REDIS_DEV_CLUSTER_HOST_OVERRIDE", "redis.dev_cluster_host_override",
     AT(redis.dev_cluster_host_override), .fallback = "false",
     .help = "Reaches every node of that cluster at `REDIS_HOST`, whatever address it announces."},
    {"SERVICE", "service", AT(service), .fallback = "all", .choices = roles,
     .check = check_service,
     .help = "The role of this process: `api` accepts events, `delivery` sends them, and `log` "
             "has nothing to do. Any but `all` needs `REDIS_HOST`."},

    {HEADING("Publishing")},
    {"TOPICS", "topics", AT(topics), .one_line = true,
     .help = "The topics that events may have. With none listed, any topic is accepted."},
    {"TOPICS_ALLOW_WILDCARDS", "topics_allow_wildcards", AT(topics_allow_wildcards),
     .fallback = "false", .help = "Lets destinations subscribe to patterns such as `user.*`."},
    {"STORE_UNMATCHED_EVENTS", "store_unmatched_events", AT(store_unmatched_events),
     .fallback = "false", .help = "Keeps events that match no destination."},
    {"MAX_EVENT_SIZE_BYTES", "max_event_size_bytes", AT(max_event_size_bytes),
     .fallback = "1048576", .max = LARGEST_EVENT,
     .help = "A larger event is refused with 413. 0 means the most that is allowed here."},
    {"PUBLISH_IDEMPOTENCY_KEY_TTL", "publish_idempotency_key_ttl", AT(publish_idempotency_key_ttl),
     .fallback = "3600", .max = 10 * YEAR,
     .help = "For how many seconds a tenant's event id counts as a duplicate. 0 is for ever."},
    {"MAX_DESTINATIONS_PER_TENANT", "max_destinations_per_tenant", AT(max_destinations_per_tenant),
     .fallback = "20", .min = NO_MINIMUM, .max = INT32_MAX, .zero_is_default = true,
     .help = "How many destinations a tenant may have. 0 or less means the default."},
    {"MAX_BACKLOG_PER_TENANT", "max_backlog_per_tenant", AT(max_backlog_per_tenant),
     .fallback = "0", .max = INT32_MAX,
     .help = "With this many unfinished deliveries, a tenant's events get 429. 0 is no limit."},

    {HEADING("Retention and disk space"), .help = "See [operations.md](operations.md#retention)."},
    {"LOG_RETENTION_DAYS", "log_retention_days", AT(storage.retention_days), .fallback = "0",
     .max = 36500,
     .help = "Finished events are removed this long after they were accepted. 0 keeps them."},
    {"LOG_RETENTION_MAX_BYTES", "log_retention_max_bytes", AT(storage.retention_max_bytes),
     .fallback = "0", .max = PETABYTE,
     .help = "Above this size, the oldest finished events are removed. 0 is no limit."},
    {"DISK_ALERT_FREE_BYTES", "disk_alert_free_bytes", AT(storage.alert_free_bytes),
     .fallback = "0", .max = PETABYTE, .empty_is_off = true,
     .help = "With less space for the embedded store, the operator is alerted. 0 means 10% of "
             "the disk, up to 2 GiB."},
    {"DISK_MIN_FREE_BYTES", "disk_min_free_bytes", AT(storage.min_free_bytes), .fallback = "0",
     .max = PETABYTE, .empty_is_off = true,
     .help = "With less, events get 503 while deliveries go on. 0 means 2% of the disk, up to "
             "256 MiB."},

    {HEADING("The publish queue"),
     .help = "At most one is read: the first below that is set up. See [queues.md](queues.md)."},
    {"PUBLISH_MAX_REDELIVERIES", "publish_max_redeliveries", AT(queue.max_redeliveries),
     .fallback = "-1", .min = -1, .max = INT32_MAX,
     .help = "How many times a message that fails is delivered again. -1 is without limit."},
    {"PUBLISH_REDELIVERY_BACKOFF", "publish_redelivery_backoff", AT(queue.redelivery_backoff),
     .fallback = "true", .help = "Waits longer before each redelivery. Otherwise there is no wait."},
    {"PUBLISH_MAX_CONCURRENCY", "publish_max_concurrency", AT(queue.max_concurrency),
     .fallback = "0", .max = 1000000,
     .help = "A ceiling on the messages in hand at once. 0 chooses automatically."},
    {QUEUE("AWS_SQS_REGION", "aws_sqs.region", sqs.region), .help = "Selects SQS, in this region."},
    {QUEUE("AWS_SQS_QUEUE", "aws_sqs.queue", sqs.queue), .help = "The queue's name, or its URL."},
    {QUEUE("AWS_SQS_ACCESS_KEY_ID", "aws_sqs.access_key_id", sqs.access_key_id),
     .help = "Without it, credentials come from the standard AWS chain."},
    {QUEUE("AWS_SQS_SECRET_ACCESS_KEY", "aws_sqs.secret_access_key", sqs.secret_access_key),
     .mask = MASK_ALL, .help = "That key's secret."},
    {QUEUE("AWS_SQS_ENDPOINT", "aws_sqs.endpoint", sqs.endpoint),
     .help = "A URL to use in place of the region's own."},
    {QUEUE("AWS_SQS_ROLE_ARN", "aws_sqs.role_arn", sqs.role_arn), .help = "An IAM role to assume."},
    {QUEUE("AWS_SQS_EXTERNAL_ID", "aws_sqs.external_id", sqs.external_id), .mask = MASK_ALL,
     .check = check_sqs_role, .help = "The external id that the role asks for."},
    {QUEUE("AWS_SQS_ROLE_SESSION_NAME", "aws_sqs.role_session_name", sqs.role_session_name),
     .fallback = "outpost", .check = check_sqs_role, .help = "Names the role's session."},
    {QUEUE("AWS_SQS_STS_REGION", "aws_sqs.sts_region", sqs.sts_region), .check = check_sqs_role,
     .help = "Where to assume the role. Unset, it is the queue's region."},
    {QUEUE("AZURE_SERVICEBUS_CONNECTION_STRING", "azure_servicebus.connection_string",
           service_bus.connection_string), .mask = MASK_ALL,
     .help = "Selects Service Bus, with this namespace and key."},
    {QUEUE("AZURE_SERVICEBUS_TOPIC", "azure_servicebus.topic", service_bus.topic),
     .help = "The topic."},
    {QUEUE("AZURE_SERVICEBUS_SUBSCRIPTION", "azure_servicebus.subscription",
           service_bus.subscription), .help = "The subscription to it."},
    {QUEUE("GCP_PUBSUB_PROJECT", "gcp_pubsub.project", pubsub.project),
     .help = "Selects Pub/Sub, in this project."},
    {QUEUE("GCP_PUBSUB_SUBSCRIPTION", "gcp_pubsub.subscription", pubsub.subscription),
     .help = "The subscription to pull from."},
    {QUEUE("GCP_PUBSUB_SERVICE_ACCOUNT_CREDENTIALS", "gcp_pubsub.service_account_credentials",
           pubsub.credentials), .mask = MASK_ALL, .help = "A service account's key, as JSON."},
    {QUEUE("RABBITMQ_SERVER_URL", "rabbitmq.server_url", rabbitmq.server_url),
     .mask = MASK_URL_PASSWORD, .help = "Selects RabbitMQ, at this `amqp://` or `amqps://` URL."},
    {QUEUE("RABBITMQ_QUEUE", "rabbitmq.queue", rabbitmq.queue), .help = "The queue to consume."},
    {QUEUE("PROXY_URL", "proxy_url", proxy_url), .mask = MASK_URL_PASSWORD,
     .help = "A forward proxy through which to reach RabbitMQ."},

    {HEADING("The portal"), .help = "See [portal.md](portal.md)."},
    {PORTAL_TEXT("ORGANIZATION_NAME", "org_name", organization_name),
     .help = "Your name, shown at the top and in the link back."},
    {PORTAL_TEXT("LOGO", "logo", logo), .check = check_logo,
     .help = "The URL of an image to show in place of the name."},
    {PORTAL_TEXT("LOGO_DARK", "logo_dark", logo_dark), .check = check_logo_dark,
     .help = "Another, for the dark theme."},
    {PORTAL_TEXT("FAVICON_URL", "favicon_url", favicon_url), .check = check_favicon_url,
     .help = "The icon of the browser's tab."},
    {PORTAL_TEXT("BRAND_COLOR", "brand_color", brand_color), .check = check_brand_color,
     .help = "The colour of buttons and links, such as `#6122e7`. In YAML, put it in quotes."},
    {"PORTAL_FORCE_THEME", "portal.force_theme", AT(portal.force_theme), .fallback = "none",
     .choices = themes, .help = "Overrides the link's theme and the visitor's choice."},
    {PORTAL_TEXT("REFERER_URL", "referer_url", referer_url), .check = check_referer_url,
     .help = "The page of yours that the portal leads back to."},
    {PORTAL_TEXT("REFRESH_URL", "refresh_url", refresh_url), .check = check_refresh_url,
     .help = "Where a visitor with no valid token is sent for one. Unset: `PORTAL_REFERER_URL`."},
    {PORTAL_TEXT("FRAME_ANCESTORS", "frame_ancestors", frame_ancestors),
     .check = check_frame_ancestors,
     .help = "The origins that may show the portal in a frame. Unset: `PORTAL_REFERER_URL`'s."},
    {"PORTAL_DISABLE_OUTPOST_BRANDING", "portal.disable_outpost_branding",
     AT(portal.disable_branding), .fallback = "false", .help = "Hides \"Powered by Postern\"."},
    {"PORTAL_ENABLE_DESTINATION_FILTER", "portal.enable_destination_filter",
     AT(portal.enable_filter), .fallback = "true", .help = "Offers a field for the filter."},
    {"PORTAL_ENABLE_WEBHOOK_CUSTOM_HEADERS", "portal.enable_webhook_custom_headers",
     AT(portal.enable_custom_headers), .fallback = "false",
     .help = "Offers fields for a webhook's custom headers."},

    {HEADING("Generated ids")},
    {"IDGEN_TYPE", "idgen.type", AT(idgen.type), .fallback = "uuidv7", .choices = id_kinds,
     .help = "The form of generated ids."},
    {"IDGEN_EVENT_PREFIX", "idgen.event_prefix", AT(idgen.event_prefix), .one_line = true,
     .help = "Starts each generated event id, as in `evt_`."},
    {"IDGEN_DESTINATION_PREFIX", "idgen.destination_prefix", AT(idgen.destination_prefix),
     .one_line = true, .help = "Starts each generated destination id."},
    {"IDGEN_ATTEMPT_PREFIX", "idgen.attempt_prefix", AT(idgen.attempt_prefix), .one_line = true,
     .help = "Starts each attempt id."},

    {HEADING("Delivery and retries")},
    {"DELIVERY_TIMEOUT_SECONDS", "delivery_timeout_seconds", AT(delivery_timeout_seconds),
     .fallback = "5", .max = 24 * 3600, .zero_is_default = true,
     .help = "How long one attempt may take. 0 means the default."},
    {"DELIVERY_MAX_CONCURRENCY", "delivery_max_concurrency", AT(delivery_max_concurrency),
     .fallback = "0", .max = 1000000,
     .help = "A ceiling on the attempts in progress at once. 0 chooses automatically."},
    {"RETRY_SCHEDULE", "retry_schedule", AT(retry.schedule), .min = 1, .max = YEAR,
     .help = "The seconds to wait before each retry. Overrides the next two settings."},
    {"RETRY_INTERVAL_SECONDS", "retry_interval_seconds", AT(retry.interval_seconds),
     .fallback = "30", .min = NO_MINIMUM, .max = YEAR, .check = check_retry_interval,
     .help = "The wait before the first retry, doubled for each later one. "
             "At least 1, unless there is a schedule."},
    {"MAX_RETRY_LIMIT", "retry_max_limit", AT(retry.max_limit), .fallback = "10", .max = 1000000,
     .help = "How many times a failed delivery is retried."},
    {"RETRY_POLL_BACKOFF_MS", "retry_poll_backoff_ms", AT(retry.poll_backoff_ms), .fallback = "0",
     .max = 1000 * YEAR,
     .help = "The longest that the retry scheduler may sleep. 0 chooses automatically."},
    {"RETRY_VISIBILITY_TIMEOUT_SECONDS", "retry_visibility_timeout_seconds",
     AT(retry.visibility_timeout_seconds), .fallback = "30", .max = 24 * 3600,
     .zero_is_default = true,
     .help = "With PostgreSQL, how long a silent node keeps its work before others take it."},
    {"HTTP_USER_AGENT", "http_user_agent", AT(http_user_agent),
     .fallback = "Postern/" POSTERN_VERSION, .one_line = true,
     .help = "The `User-Agent` of outgoing requests."},

    {HEADING("Limits on each destination"),
     .help = "The defaults of every `delivery_policy`. See [policies.md](policies.md)."},
    {"DELIVERY_RATE_LIMIT_COUNT", "delivery_rate_limit_count", AT(rate_limit_count),
     .fallback = "0", .max = 1000000, .help = "Attempts in each period. 0 is no limit."},
    {"DELIVERY_RATE_LIMIT_PER_SECONDS", "delivery_rate_limit_per_seconds",
     AT(rate_limit_per_seconds), .fallback = "1", .min = 1, .max = 24 * 3600,
     .help = "That period."},
    {"DELIVERY_DESTINATION_MAX_CONCURRENCY", "delivery_destination_max_concurrency",
     AT(destination_max_concurrency), .fallback = "0", .max = 1000000,
     .help = "Attempts in progress at once. 0 is no limit."},
    {"CIRCUIT_BREAKER_FAILURES", "circuit_breaker_failures", AT(breaker_failures), .fallback = "0",
     .max = 1000000, .help = "Parks a destination that is unreachable this many times in a row. "
                             "0 is off."},
    {"CIRCUIT_BREAKER_MAX_AGE_SECONDS", "circuit_breaker_max_age_seconds",
     AT(breaker_max_age_seconds), .fallback = "259200", .min = 1, .max = YEAR,
     .help = "How long a delivery may stay parked before it is recorded as failed."},
    {"REPLAY_RATE_LIMIT", "replay_rate_limit", AT(replay_rate_limit), .fallback = "1000", .min = 1,
     .max = 1000000, .help = "Deliveries a second that all replays together may start."},

    {HEADING("Destinations")},
    {"DESTINATIONS_BLOCK_PRIVATE_ADDRESSES", "destinations.block_private_addresses",
     AT(destinations.block_private_addresses), .fallback = "true",
     .help = "Refuses to deliver to loopback, private and link-local addresses."},
    {"DESTINATIONS_PRIVATE_ADDRESS_ALLOWLIST", "destinations.private_address_allowlist",
     AT(destinations.private_address_allowlist),
     .help = "Exceptions to that: IP addresses, CIDR ranges or `localhost`."},
    {"DESTINATIONS_PROXY_URL", "destinations.proxy_url", AT(destinations.proxy_url), .trim = true,
     .mask = MASK_URL_PASSWORD, .help = "A forward proxy for webhooks, RabbitMQ and Kafka."},
    {"DESTINATIONS_ALLOW_CUSTOM_ENDPOINTS", "destinations.allow_custom_endpoints",
     AT(destinations.allow_custom_endpoints), .fallback = "false",
     .help = "Lets AWS and Pub/Sub destinations name a server other than the vendor's."},
    {"DESTINATIONS_AWS_KINESIS_METADATA_IN_PAYLOAD", "destinations.aws_kinesis.metadata_in_payload",
     AT(destinations.kinesis_metadata_in_payload), .fallback = "true",
     .help = "A Kinesis record holds `data` and `metadata`. Otherwise it is the bare payload."},
    {"DESTINATIONS_AWS_EVENTBRIDGE_SOURCE", "destinations.aws_eventbridge.source",
     AT(destinations.eventbridge_source), .fallback = "outpost", .trim = true, .one_line = true,
     .check = check_eventbridge_source, .help = "The `Source` of events put on EventBridge."},
    {"DESTINATIONS_INCLUDE_MILLISECOND_TIMESTAMP", "destinations.include_millisecond_timestamp",
     AT(destinations.include_millisecond_timestamp), .fallback = "false",
     .help = "Adds `timestamp-ms` to the metadata of each delivery."},
    {"DESTINATIONS_METADATA_PATH", "destinations.metadata_path", AT(destinations.metadata_path),
     .fallback = "config/outpost/destinations", .one_line = true,
     .help = "A folder of files that override the descriptions of destination types."},

    {HEADING("Webhooks")},
    {WEBHOOK("MODE", "mode"), IN_WEBHOOK(mode), .fallback = "default", .choices = webhook_modes,
     .help = "`standard` signs and names headers as Standard Webhooks specifies."},
    {WEBHOOK("HEADER_PREFIX", "header_prefix"), IN_WEBHOOK(header_prefix), .trim = true,
     .help = "Starts the names of system and metadata headers. Unset, it is `x-outpost-`, or "
             "`webhook-` in standard mode. A single space means no prefix."},
    {WEBHOOK("FOLLOW_REDIRECTS", "follow_redirects"), IN_WEBHOOK(follow_redirects),
     .fallback = "false", .help = "Follows redirects. Otherwise a 3xx answer is a failed attempt."},
    {WEBHOOK("MAX_RESPONSE_BODY_BYTES", "max_response_body_bytes"),
     IN_WEBHOOK(max_response_body_bytes), .fallback = "131072", .max = LARGEST_BODY,
     .help = "A longer answer is not stored with its attempt. 0 means 64 MiB."},
    {WEBHOOK("PROXY_URL", "proxy_url"), IN_WEBHOOK(proxy_url), .trim = true,
     .mask = MASK_URL_PASSWORD,
     .help = "A forward proxy for webhooks only. Overrides `DESTINATIONS_PROXY_URL`."},

    {HEADING("Webhooks in default mode"), .help = "Standard mode ignores these."},
    {WEBHOOK("STANDARD_HEADERS", "standard_headers"), IN_WEBHOOK(standard_headers),
     .fallback = "true",
     .help = "Also sends the three Standard Webhooks headers, so receivers can refuse replays."},
    {WEBHOOK("EVENT_ID_HEADER_NAME", "event_id_header_name"), IN_WEBHOOK(event_id_header_name),
     .trim = true, .empty_is_off = true, .help = "Replaces the name `<prefix>event-id`."},
    {WEBHOOK("TIMESTAMP_HEADER_NAME", "timestamp_header_name"), IN_WEBHOOK(timestamp_header_name),
     .trim = true, .empty_is_off = true, .help = "Replaces the name `<prefix>timestamp`."},
    {WEBHOOK("TOPIC_HEADER_NAME", "topic_header_name"), IN_WEBHOOK(topic_header_name),
     .trim = true, .empty_is_off = true, .help = "Replaces the name `<prefix>topic`."},
    {WEBHOOK("SIGNATURE_HEADER_NAME", "signature_header_name"), IN_WEBHOOK(signature.header_name),
     .trim = true, .empty_is_off = true, .help = "Replaces the name `<prefix>signature`."},
    {WEBHOOK("TIMESTAMP_FORMAT", "timestamp_format"), IN_WEBHOOK(timestamp_format),
     .fallback = "rfc3339", .choices = timestamp_formats,
     .help = "The form of the timestamp header."},
    {WEBHOOK("SIGNATURE_CONTENT_TEMPLATE", "signature_content_template"),
     IN_WEBHOOK(signature.content_template), .fallback = CONTENT_TEMPLATE,
     .help = "The text that is signed, from `.EventID`, `.Topic`, `.Timestamp` and `.Body`."},
    {WEBHOOK("SIGNATURE_HEADER_TEMPLATE", "signature_header_template"),
     IN_WEBHOOK(signature.header_template), .fallback = HEADER_TEMPLATE,
     .help = "The header's value, from `.EventID`, `.Topic`, `.Timestamp` and `.Signatures`."},
    {WEBHOOK("SIGNATURE_ALGORITHM", "signature_algorithm"), IN_WEBHOOK(signature.algorithm),
     .fallback = "hmac-sha256", .choices = algorithms, .help = "How the text is signed."},
    {WEBHOOK("SIGNATURE_ENCODING", "signature_encoding"), IN_WEBHOOK(signature.encoding),
     .fallback = "hex", .choices = encodings, .help = "How a signature is written."},
    {WEBHOOK("SIGNATURE_SECRET_ENCODING", "signature_secret_encoding"),
     IN_WEBHOOK(signature.secret_encoding), .fallback = "raw", .choices = secret_encodings,
     .help = "How a destination's secret becomes the key. `raw` uses all of it, as it is."},
    {WEBHOOK("SIGNATURE_SECRET_PREFIX", "signature_secret_prefix"),
     IN_WEBHOOK(signature.secret_prefix), .help = "Removed from a secret before it is decoded."},
    {WEBHOOK("SIGNING_SECRET_TEMPLATE", "signing_secret_template"),
     IN_WEBHOOK(signing_secret_template), .fallback = "whsec_{{.RandomHex}}",
     .help = "Generated secrets, from `.RandomHex`, `.RandomBase64` or `.RandomAlphanumeric`."},

    {HEADING("A second webhook signature"),
     .help = "For receivers that still check an older scheme. It is sent in both modes, and made "
             "from the same secrets."},
    {WEBHOOK("COMPAT_SIGNATURE_HEADER_NAME", "compat.signature_header_name"),
     IN_WEBHOOK(compat.header_name), .trim = true,
     .help = "Its header. Setting this turns the second signature on."},
    {WEBHOOK("COMPAT_SIGNATURE_CONTENT_TEMPLATE", "compat.signature_content_template"),
     IN_WEBHOOK(compat.content_template), .fallback = CONTENT_TEMPLATE,
     .help = "The text that is signed."},
    {WEBHOOK("COMPAT_SIGNATURE_HEADER_TEMPLATE", "compat.signature_header_template"),
     IN_WEBHOOK(compat.header_template), .fallback = HEADER_TEMPLATE,
     .help = "The header's value."},
    {WEBHOOK("COMPAT_SIGNATURE_ALGORITHM", "compat.signature_algorithm"),
     IN_WEBHOOK(compat.algorithm), .fallback = "hmac-sha256", .choices = algorithms,
     .help = "How the text is signed."},
    {WEBHOOK("COMPAT_SIGNATURE_ENCODING", "compat.signature_encoding"), IN_WEBHOOK(compat.encoding),
     .fallback = "hex", .choices = encodings, .help = "How a signature is written."},
    {WEBHOOK("COMPAT_SIGNATURE_SECRET_ENCODING", "compat.signature_secret_encoding"),
     IN_WEBHOOK(compat.secret_encoding), .fallback = "raw", .choices = secret_encodings,
     .help = "How a destination's secret becomes the key."},
    {WEBHOOK("COMPAT_SIGNATURE_SECRET_PREFIX", "compat.signature_secret_prefix"),
     IN_WEBHOOK(compat.secret_prefix), .help = "Removed from a secret before it is decoded."},
    {WEBHOOK("COMPAT_HEADERS", "compat.headers"), IN_WEBHOOK(compat_headers),
     .help = "Further headers, each a template over `.EventID`, `.Topic` and `.Timestamp`."},

    {HEADING("Alerts and operator events"),
     .help = "They go to the first sink below that is set up. See [alerts.md](alerts.md)."},
    {"ALERT_CONSECUTIVE_FAILURE_COUNT", "alert.consecutive_failure_count",
     AT(alerts.consecutive_failure_count), .fallback = "100", .min = 1, .max = INT32_MAX,
     .empty_is_off = true, .help = "The failed attempts in a row that count as 100%."},
    {"ALERT_AUTO_DISABLE_DESTINATION", "alert.auto_disable_destination",
     AT(alerts.auto_disable_destination), .fallback = "false",
     .help = "Disables a destination that reaches that count."},
    {"ALERT_EXHAUSTED_RETRIES_WINDOW_SECONDS", "alert.exhausted_retries_window_seconds",
     AT(alerts.exhausted_retries_window_seconds), .fallback = "3600", .max = YEAR,
     .empty_is_off = true,
     .help = "The least time between two alerts that a destination has exhausted its retries."},
    {"OPERATOR_EVENTS_TOPICS", "operator_events.topics", AT(operator_events.topics),
     .one_line = true, .help = "The topics to send, or `*` for all."},
    {SINK("HTTP_URL", "http.url", http_url), .mask = MASK_ALL, .help = "Posts them to this URL."},
    {"OPERATOR_EVENTS_HTTP_SIGNING_SECRET", "operator_events.http.signing_secret",
     AT(operator_events.http_signing_secret), .mask = MASK_ALL, .help = "Signs those requests."},
    {SINK("AWS_SQS_QUEUE_URL", "aws_sqs.queue_url", sqs.queue),
     .help = "Sends them to this SQS queue."},
    {SINK("AWS_SQS_REGION", "aws_sqs.region", sqs.region),
     .help = "Its region, if the URL does not say."},
    {SINK("AWS_SQS_ACCESS_KEY_ID", "aws_sqs.access_key_id", sqs.access_key_id),
     .help = "Without it, credentials come from the standard AWS chain."},
    {SINK("AWS_SQS_SECRET_ACCESS_KEY", "aws_sqs.secret_access_key", sqs.secret_access_key),
     .mask = MASK_ALL, .help = "That key's secret."},
    {SINK("AWS_SQS_ENDPOINT", "aws_sqs.endpoint", sqs.endpoint),
     .help = "A URL to use in place of the queue's own."},
    {SINK("GCP_PUBSUB_PROJECT_ID", "gcp_pubsub.project_id", pubsub.project),
     .help = "Publishes them to Pub/Sub, in this project."},
    {SINK("GCP_PUBSUB_TOPIC_ID", "gcp_pubsub.topic_id", pubsub.topic), .help = "The topic."},
    {SINK("GCP_PUBSUB_CREDENTIALS", "gcp_pubsub.credentials", pubsub.credentials),
     .mask = MASK_ALL, .help = "A service account's key, as JSON."},
    {SINK("RABBITMQ_SERVER_URL", "rabbitmq.server_url", rabbitmq.server_url),
     .mask = MASK_URL_PASSWORD, .help = "Publishes them to RabbitMQ, at this URL."},
    {SINK("RABBITMQ_EXCHANGE", "rabbitmq.exchange", rabbitmq.exchange), .help = "The exchange."},

    {HEADING("Prometheus"), .help = "See [monitoring.md](monitoring.md)."},
    {"METRICS_HOST", "metrics_host", AT(metrics_host), .fallback = "127.0.0.1", .trim = true,
     .one_line = true, .help = "The address of the metrics port."},
    {"METRICS_PORT", "metrics_port", AT(metrics_port), .fallback = "", .max = 65535,
     .empty_is_off = true,
     .help = "A port with only `/metrics`, which needs no key there. 0 picks any free one."},

    {HEADING("OpenTelemetry"),
     .help = "See [monitoring.md](monitoring.md#opentelemetry). Without the first of these, the "
             "others are not read."},
    {"OTEL_SERVICE_NAME", "otel.service_name", AT(otel.service_name), .trim = true,
     .one_line = true, .help = "Turns OpenTelemetry on, and is the resource's `service.name`."},
    {OTEL("SDK_DISABLED", "sdk_disabled", is_disabled), .fallback = "false",
     .help = "Turns it off again."},
    {OTEL("RESOURCE_ATTRIBUTES", "resource_attributes", resource_attributes),
     .help = "More attributes of the resource, as `name=value,name=value`, percent-encoded."},
    {OTEL("EXPORTER", "exporter", all.exporter), .fallback = "otlp", .choices = otel_exporters,
     .help = "Where all three signals go."},
    {OTEL("PROTOCOL", "protocol", protocol), .fallback = "grpc", .choices = otel_protocols,
     .help = "How they get to a collector."},
    {OTLP("PROTOCOL", "protocol", all.protocol), .choices = otel_protocols,
     .outranked_by = {"OTEL_PROTOCOL"}, .help = "The standard name, which wins."},
    {OTLP("ENDPOINT", "endpoint", all.endpoint), .one_line = true, .mask = MASK_URL_PASSWORD,
     .help = "The collector: by default `http://localhost:4317` for gRPC, and port 4318 for HTTP."},
    {OTLP("HEADERS", "headers", all.headers), .mask = MASK_ALL,
     .help = "Sent with each request, as `name=value,name=value`, percent-encoded."},
    {OTLP("TIMEOUT", "timeout", all.timeout_ms), .fallback = "10000", .min = 1, .max = HOUR_MS,
     .help = "For each request, in milliseconds."},
    {OTLP("COMPRESSION", "compression", compression), .fallback = "none",
     .choices = otel_compressions, .any_case = true, .help = "Of each request."},
    {OTLP("INSECURE", "insecure", insecure), .fallback = "false",
     .help = "Whether a gRPC endpoint with no scheme goes without TLS."},
    {OTLP("CERTIFICATE", "certificate", certificate),
     .help = "A PEM file of authorities to trust for the collector, in place of the system's."},
    {OTLP("CLIENT_CERTIFICATE", "client_certificate", client_certificate),
     .help = "A PEM file with a certificate to show the collector."},
    {OTLP("CLIENT_KEY", "client_key", client_key), .help = "A PEM file with its key."},
    OTEL_SIGNAL(TRACES, "traces"),
    {OTEL("TRACES_SAMPLER", "traces.sampler", sampler), .fallback = "parentbased_always_on",
     .choices = otel_samplers, .any_case = true, .help = "Which traces are kept."},
    {OTEL("TRACES_SAMPLER_ARG", "traces.sampler_arg", sampler_argument), .fallback = "1",
     .help = "The ratio, from 0 to 1, for a sampler that has one."},
    OTEL_BATCHING("BSP", OTEL_TRACES, "traces", "spans", "5000"),
    OTEL_SIGNAL(METRICS, "metrics"),
    {OTEL("METRIC_EXPORT_INTERVAL", "metrics.export_interval", batching[OTEL_METRICS].interval_ms),
     .fallback = "60000", .min = 10, .max = HOUR_MS, .help = "Milliseconds between exports."},
    {OTEL("EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", "metrics.temporality", temporality),
     .fallback = "cumulative", .choices = otel_temporalities, .any_case = true,
     .help = "Whether counters and histograms give totals, or what is new since the last export."},
    OTEL_SIGNAL(LOGS, "logs"),
    OTEL_BATCHING("BLRP", OTEL_LOGS, "logs", "log records", "1000"),

    {HEADING("Deprecated"),
     .help = "When true, each leaves out its header, unless the header has been given a name."},
    {WEBHOOK("DISABLE_DEFAULT_EVENT_ID_HEADER", "disable_default_event_id_header"),
     TURNS_OFF(event_id_header_name),
     .help = "Set `DESTINATIONS_WEBHOOK_EVENT_ID_HEADER_NAME` to empty instead."},
    {WEBHOOK("DISABLE_DEFAULT_TIMESTAMP_HEADER", "disable_default_timestamp_header"),
     TURNS_OFF(timestamp_header_name),
     .help = "Set `DESTINATIONS_WEBHOOK_TIMESTAMP_HEADER_NAME` to empty instead."},
    {WEBHOOK("DISABLE_DEFAULT_TOPIC_HEADER", "disable_default_topic_header"),
     TURNS_OFF(topic_header_name),
     .help = "Set `DESTINATIONS_WEBHOOK_TOPIC_HEADER_NAME` to empty instead."},
    {WEBHOOK("DISABLE_DEFAULT_SIGNATURE_HEADER", "disable_default_signature_header"),
     TURNS_OFF(signature.header_name),
     .help = "Set `DESTINATIONS_WEBHOOK_SIGNATURE_HEADER_NAME` to empty instead."},

    {HEADING("Outpost settings that stop start-up"),
     .help = "Ignoring one of these would lose events, or put them where you do not expect."},
    {"CLICKHOUSE_ADDR", "clickhouse.addr", REFUSED(NO_CLICKHOUSE), .unless = has_postgres},

    {HEADING("Outpost settings with nothing to set"),
     .help = "Postern has no internal queue, log batches, worker supervisor or usage reports. These "
             "are accepted whatever their value, and named in one line at start-up."},
    {"MQS_*", "mqs.*", UNUSED},
    {"AWS_SQS_*", "mqs.aws_sqs.*", UNUSED},
    {"AZURE_SERVICEBUS_*", "mqs.azure_servicebus.*", UNUSED},
    {"GCP_PUBSUB_*", "mqs.gcp_pubsub.*", UNUSED},
    {"RABBITMQ_*", "mqs.rabbitmq.*", UNUSED},
    {"NATS_*", "mqs.nats.*", UNUSED},
    {"LOG_BATCH_*", "log_batch_*", UNUSED},
    {"LOG_MAX_CONCURRENCY", "log_max_concurrency", UNUSED},
    {"RETRY_LOOKUP_*", "retry_lookup_*", UNUSED},
    {"RETRY_MAX_CONCURRENCY", "retry_max_concurrency", UNUSED},
    {"RETRY_MAX_RECEIVE_COUNT", "retry_max_receive_count", UNUSED},
    {"DELIVERY_IDEMPOTENCY_KEY_TTL", "delivery_idempotency_key_ttl", UNUSED},
    {"SUPERVISOR_*", "supervisor.*", UNUSED},
    {"DISABLE_TELEMETRY", "disable_telemetry", UNUSED},
    {"TELEMETRY_*", "telemetry.*", UNUSED},
    {"PUBLISH_GCP_PUBSUB_TOPIC", "publishmq.gcp_pubsub.topic", UNUSED},
    {"PUBLISH_RABBITMQ_EXCHANGE", "publishmq.rabbitmq.exchange", UNUSED},
    {"REDIS_POOL_SIZE", "redis.pool_size", UNUSED},
    {"GIN_MODE", "gin_mode", UNUSED},
    {"PPROF_ENABLED", "pprof_enabled", UNUSED},

    {HEADING("Outpost settings for features that this version lacks"),
     .help = "Apart from those listed above, these too are accepted and named in that line."},
    {"CLICKHOUSE_*", "clickhouse.*", UNUSED},
    {"CLICKHOUSE_LOG_RETENTION_TTL_DAYS", "clickhouse_log_retention_ttl_days", UNUSED},
    {"PORTAL_PROXY_URL", "portal.proxy_url", UNUSED},
    {"OTEL_*", "otel.*", UNUSED},
    {"EXPERIMENTAL_MCP_*", "experimental.mcp.*", UNUSED},
};
// clang-format on

const size_t setting_count = COUNT_OF(setting_table);
