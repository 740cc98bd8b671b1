/* checks.h: the rules that a row of the table cannot state as a type, a range or a choice. */
#pragma once

#include "config/settings.h"

MUST_USE bool check_api_key(const Settings *settings, Error *err);
MUST_USE bool check_previous_api_key(const Settings *settings, Error *err);
MUST_USE bool check_tls_key(const Settings *settings, Error *err);
MUST_USE bool check_deployment_id(const Settings *settings, Error *err);
MUST_USE bool check_retry_interval(const Settings *settings, Error *err);
MUST_USE bool check_redis_host(const Settings *settings, Error *err);
MUST_USE bool check_redis_cluster(const Settings *settings, Error *err);
MUST_USE bool check_service(const Settings *settings, Error *err);
MUST_USE bool check_sqs_role(const Settings *settings, Error *err);
MUST_USE bool check_eventbridge_source(const Settings *settings, Error *err);

/* For `unless`. */
bool has_postgres(const Settings *settings);
bool otel_is_off(const Settings *settings);
