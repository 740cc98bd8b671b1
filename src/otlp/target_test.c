#include "otlp/target.h"

#include "config/fixture.h"

#define ON "OTEL_SERVICE_NAME=hooks"

static Target target_for(OtelSignal signal)
{
    Target target;
    Error err = {0};
    CHECK(target_of(arena, &settings.otel, signal, &target, &err));
    return target;
}

TEST(by_default_it_is_grpc_on_this_machine)
{
    CHECK(LOAD_ENV(ON, "OTEL_EXPORTER_OTLP_LOGS_PROTOCOL=http/protobuf"));
    CHECK_STR(target_for(OTEL_TRACES).url,
              "http://localhost:4317/opentelemetry.proto.collector.trace.v1.TraceService/Export");
    CHECK_STR(target_for(OTEL_LOGS).url, "http://localhost:4318/v1/logs");
    CHECK_EQ(target_for(OTEL_LOGS).timeout, SECONDS(10));
}

TEST(over_http_only_the_shared_endpoint_gets_a_path)
{
    CHECK(LOAD_ENV(ON, "OTEL_PROTOCOL=http", "OTEL_EXPORTER_OTLP_ENDPOINT=https://a.test/otlp/",
                   "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT=http://b.test"));
    CHECK_STR(target_for(OTEL_METRICS).url, "https://a.test/otlp/v1/metrics");
    CHECK_STR(target_for(OTEL_LOGS).url, "http://b.test");
}

TEST(a_grpc_endpoint_with_no_scheme_is_secure_unless_told_otherwise)
{
    CHECK(LOAD_ENV(ON, "OTEL_EXPORTER_OTLP_ENDPOINT=a.test:4317"));
    CHECK_MENTIONS(target_for(OTEL_LOGS).url.ptr, "https://a.test:4317/opentelemetry.");
    CHECK(LOAD_ENV(ON, "OTEL_EXPORTER_OTLP_ENDPOINT=a.test:4317/",
                   "OTEL_EXPORTER_OTLP_INSECURE=true"));
    CHECK_MENTIONS(target_for(OTEL_LOGS).url.ptr, "http://a.test:4317/opentelemetry.");
}

TEST(a_variable_for_all_signals_beats_the_file_but_not_a_signals_own)
{
    Str yaml = STR("otel: {service_name: a, traces: {exporter: console, protocol: http}}");
    CHECK(load_file("a.yaml", yaml, NO_ENV));
    CHECK_EQ(target_for(OTEL_TRACES).exporter, OTEL_EXPORTER_CONSOLE);
    CHECK(!target_for(OTEL_TRACES).is_grpc && target_for(OTEL_LOGS).is_grpc);

    CHECK(load_file("a.yaml", yaml,
                    ENV("OTEL_EXPORTER=none", "OTEL_LOGS_EXPORTER=otlp", "OTEL_PROTOCOL=http",
                        "OTEL_EXPORTER_OTLP_PROTOCOL=grpc")));
    CHECK_EQ(target_for(OTEL_TRACES).exporter, OTEL_EXPORTER_NONE);
    CHECK_EQ(target_for(OTEL_LOGS).exporter, OTEL_EXPORTER_OTLP);
    CHECK(target_for(OTEL_TRACES).is_grpc);
}
