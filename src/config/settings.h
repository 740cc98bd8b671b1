/* settings.h: what the operator chose, from the environment and one file, already checked.
 * Threads: read-only once the server has started. Text is NUL-terminated; unset text is the zero
 * Str, so a setting for which empty means "off" has a pointer and no length. */
#pragma once

#include "base/crypto.h"
#include "base/error.h"
#include "base/id.h"
#include "base/log.h"
#include "base/strmap.h"

#define LARGEST_EVENT (256 << 20) /* It must fit in memory, and in one row of the store. */
#define SETTING_OFF (-1)          /* A number for which empty means "off", when it is. */

typedef enum { SERVICE_ALL, SERVICE_API, SERVICE_DELIVERY, SERVICE_LOG } ServiceRole;
typedef enum { AUTH_KEY, AUTH_NONE } ApiAuth;
typedef enum { WEBHOOK_DEFAULT, WEBHOOK_STANDARD } WebhookMode;
typedef enum { SIGNATURE_HEX, SIGNATURE_BASE64 } SignatureEncoding;
typedef enum { SECRET_RAW, SECRET_BASE64, SECRET_HEX } SecretEncoding;
typedef enum { TIMESTAMP_RFC3339, TIMESTAMP_UNIX, TIMESTAMP_MILLI_NO_OFFSET } TimestampFormat;

typedef struct {
    Str header_name; /* Unset: the usual name, or no compat signature. Empty: no header. */
    Str content_template, header_template;
    SignatureEncoding encoding;
    HmacAlgorithm algorithm;
    SecretEncoding secret_encoding;
    Str secret_prefix;
} SignatureSettings;

typedef struct {
    WebhookMode mode;
    Str header_prefix; /* Trimmed. Unset: the mode's own. Empty: none. */
    /* Unset: the prefix and the usual key. Empty: no header. The deprecated disable_default_*
     * settings have been folded into these. */
    Str event_id_header_name, timestamp_header_name, topic_header_name;
    TimestampFormat timestamp_format;
    SignatureSettings signature, compat;
    StrMap compat_headers; /* Name to template. */
    Str signing_secret_template;
    bool standard_headers, follow_redirects;
    int64_t max_response_body_bytes; /* 0: no cap. */
    Str proxy_url;
} WebhookSettings;

typedef struct {
    bool block_private_addresses;
    StrList private_address_allowlist;
    bool include_millisecond_timestamp;
    Str metadata_path;
    Str proxy_url;
    bool allow_custom_endpoints;
    bool kinesis_metadata_in_payload;
    Str eventbridge_source;
    WebhookSettings webhook;
} DestinationSettings;

/* An SQS queue of the operator's. With no keys, the standard credential chain is used. */
typedef struct {
    Str queue; /* A name to publish from; a URL for operator events. */
    Str region, endpoint;
    Str access_key_id, secret_access_key;
    Str role_arn, external_id, role_session_name, sts_region;
} SqsSettings;

typedef struct {
    Str project, topic, subscription;
    Str credentials; /* A service account's key, as JSON. */
} PubSubSettings;

typedef struct {
    Str connection_string, topic, subscription;
} ServiceBusSettings;

typedef struct {
    Str server_url, exchange, queue;
} RabbitMqSettings;

/* The publish queue is the first of these four that has been set up. */
typedef struct {
    SqsSettings sqs;
    ServiceBusSettings service_bus;
    PubSubSettings pubsub;
    RabbitMqSettings rabbitmq;
    Str proxy_url;
    int64_t max_concurrency;  /* 0: automatic. */
    int64_t max_redeliveries; /* -1: no limit. */
    bool redelivery_backoff;
} QueueSettings;

/* The sink is the first of these four that has been set up. */
typedef struct {
    StrList topics;
    Str http_url, http_signing_secret;
    SqsSettings sqs;
    PubSubSettings pubsub;
    RabbitMqSettings rabbitmq;
} OperatorEventSettings;

typedef struct {
    int64_t consecutive_failure_count;        /* Or SETTING_OFF. */
    int64_t exhausted_retries_window_seconds; /* Or SETTING_OFF. */
    bool auto_disable_destination;
} AlertSettings;

typedef struct {
    IntList schedule; /* Seconds. When present it overrides the next two. */
    int64_t interval_seconds, max_limit;
    int64_t poll_backoff_ms; /* 0: automatic. */
    int64_t visibility_timeout_seconds;
} RetrySettings;

typedef struct {
    Str host; /* Unset: no Redis. */
    int64_t port, database;
    Str username, password;
    bool tls_enabled, tls_verify, cluster_enabled, dev_cluster_host_override;
} RedisSettings;

typedef struct {
    IdKind type;
    Str event_prefix, destination_prefix, attempt_prefix;
} IdSettings;

typedef struct {
    int64_t retention_days, retention_max_bytes; /* 0: no limit. */
    int64_t alert_free_bytes, min_free_bytes;    /* 0: automatic. Or SETTING_OFF. */
} StorageSettings;

typedef enum { OTEL_TRACES, OTEL_METRICS, OTEL_LOGS, OTEL_SIGNAL_COUNT } OtelSignal;
typedef enum { OTEL_EXPORTER_OTLP = 1, OTEL_EXPORTER_CONSOLE, OTEL_EXPORTER_NONE } OtelExporter;
typedef enum { OTEL_PROTOCOL_GRPC = 1, OTEL_PROTOCOL_HTTP } OtelProtocol;
typedef enum { OTEL_COMPRESSION_NONE, OTEL_COMPRESSION_GZIP } OtelCompression;
typedef enum { OTEL_CUMULATIVE, OTEL_DELTA } OtelTemporality;
/* The last may be added to any of the others. */
typedef enum {
    OTEL_SAMPLE_ALL,
    OTEL_SAMPLE_NONE,
    OTEL_SAMPLE_RATIO,
    OTEL_SAMPLE_AS_PARENT = 4,
} OtelSampler;

/* What is unset is zero. */
typedef struct {
    OtelExporter exporter;
    OtelProtocol protocol;
    Str endpoint, headers;
    int64_t timeout_ms;
} OtelRoute;

typedef struct {
    int64_t interval_ms, max_queue_size, max_batch_size; /* Metrics have only the first. */
} OtelBatching;

typedef struct {
    Str service_name; /* Unset: OpenTelemetry is off. */
    bool is_disabled;
    Str resource_attributes;
    OtelRoute all, own[OTEL_SIGNAL_COUNT];
    OtelProtocol protocol; /* If neither of those has one. */
    bool insecure;
    OtelCompression compression;
    Str certificate, client_certificate, client_key;
    OtelBatching batching[OTEL_SIGNAL_COUNT];
    OtelTemporality temporality;
    OtelSampler sampler;
    Str sampler_argument;
} OtelSettings;

typedef enum { THEME_ANY, THEME_LIGHT, THEME_DARK } Theme;

typedef struct {
    Str organization_name, logo, logo_dark, favicon_url, brand_color;
    Theme force_theme;
    Str referer_url, refresh_url;
    StrList frame_ancestors;
    bool disable_branding, enable_filter, enable_custom_headers;
} PortalSettings;

typedef struct {
    Arena arena; /* Holds all the text. */
    LogLevel log_level;
    ServiceRole service;
    Str data_dir, deployment_id;
    Str postgres_url; /* Unset: the embedded store. */
    RedisSettings redis;
    StorageSettings storage;

    Str api_host;
    int64_t api_port;
    Str public_host;
    int64_t public_port; /* Or SETTING_OFF. */
    Str metrics_host;
    int64_t metrics_port; /* Or SETTING_OFF. */
    ApiAuth api_auth;
    Str api_tls_cert_file, api_tls_key_file;
    Str api_key, api_jwt_secret, aes_encryption_secret;
    Str api_key_previous, api_jwt_secret_previous, aes_encryption_secret_previous;
    Str portal_public_url;
    PortalSettings portal;

    StrList topics;
    bool topics_allow_wildcards;
    bool store_unmatched_events;
    int64_t max_event_size_bytes;        /* 0: the most that there can be. */
    int64_t publish_idempotency_key_ttl; /* Seconds. 0: for ever. */
    int64_t max_destinations_per_tenant; /* At least 1. */
    int64_t max_backlog_per_tenant;      /* 0: no limit. */

    int64_t delivery_timeout_seconds; /* At least 1. */
    int64_t delivery_max_concurrency; /* 0: automatic. */
    /* The server's delivery policy, with the timeout and the retries. 0 is no limit, or off. */
    int64_t rate_limit_count, rate_limit_per_seconds, destination_max_concurrency;
    int64_t breaker_failures, breaker_max_age_seconds;
    int64_t replay_rate_limit;
    Str http_user_agent;
    RetrySettings retry;
    IdSettings idgen;
    DestinationSettings destinations;
    QueueSettings queue;
    OperatorEventSettings operator_events;
    AlertSettings alerts;
    OtelSettings otel;
} Settings;

/* What the command line said; each may be NULL. */
typedef struct {
    const char *config_path;
    const char *service;
} SettingsFlags;

/* Logs its warnings, at the level that it has just set. If it fails, the message is the first
 * problem and the details are the others; what could be read is filled in, and must be freed. */
MUST_USE bool settings_load(Settings *settings, SettingsFlags flags, Error *err);
void settings_defaults(Settings *settings); /* Reads no file and no variable. */
void settings_free(Settings *settings);
