/* What the server needs of this machine: its certificate, its ports, and enough open files. */
#include "cli/doctor/checks.h"

#include "cli/api_client.h"
#include "cli/listeners.h"

#include <sys/resource.h>

#define RENEWAL_MARGIN HOURS(14 * 24)
#define AMPLE_FILES 8192

void check_certificate(Checkup *checkup)
{
    IdentityFiles files = wire_tls(&checkup->settings);
    if (!files.certificate)
        return;
    Arena *arena = &checkup->arena;
    Error err = {0};
    TlsIdentity *identity = NULL;
    Certificate certificate;
    bool is_usable = tls_identity_open(files, &identity, &err) &&
                     certificate_read(arena, files.certificate, &certificate, &err);
    tls_identity_free(identity);
    if (!is_usable) {
        report_error(checkup, "TLS", &err);
        return;
    }
    Micros now = clock_wall(), left = certificate.valid_until - now;
    const char *end = time_format(arena, certificate.valid_until).ptr;
    /* One that is made to last only days is renewed when about a third of its life is left. */
    Micros margin = MIN(RENEWAL_MARGIN, (certificate.valid_until - certificate.valid_from) / 4);
    if (now < certificate.valid_from)
        report(checkup, BROKEN, "TLS", "the certificate is not valid until %s; check the clock",
               time_format(arena, certificate.valid_from).ptr);
    else if (left < 0)
        report(checkup, BROKEN, "TLS", "the certificate expired at %s; renew it", end);
    else
        report(checkup, left < margin ? DOUBTFUL : FINE, "TLS",
               "the key fits the certificate, which expires at %s%s", end,
               left < margin ? "; renew it" : "");
}

static bool is_postern(Checkup *checkup, ListenerPlan plan)
{
    Settings keyless = checkup->settings; /* Whatever has the port is not to be told the key. */
    keyless.api_key = STR("none");
    Str url = listeners_local_url(&checkup->arena, plan);
    ApiClient *client = NULL;
    Error err = {0};
    Json *answer = NULL;
    /* A port without that route says so in JSON, which has a status too. */
    bool answers =
        api_client_open(&keyless, url, &client, &err) &&
        (api_client_call(client, &checkup->arena, "GET", STR("/livez"), STR(""), &answer, &err) ||
         answer) &&
        json_field(answer, "status");
    api_client_close(client);
    return answers;
}

static void check_port(Checkup *checkup, ListenerPlan plan)
{
    const char *host = plan.host.ptr;
    int port = (int)plan.port;
    Error err = {0};
    HttpServer *server = NULL;
    if (http_server_open((HttpServerOptions){.host = plan.host, .port = port}, &server, &err))
        report(checkup, FINE, "port", "%d on %s is free", port, host);
    else if (err.kind == ERR_CONFLICT && is_postern(checkup, plan))
        report(checkup, FINE, "port", "%d on %s has a running Postern or Outpost", port, host);
    else
        report(checkup, BROKEN, "port", "%s; change %s", err.message, plan.settings);
    http_server_close(server, 0);
}

void check_ports(Checkup *checkup)
{
    for (Port port = 0; port < PORT_COUNT; port++) {
        ListenerPlan plan = listeners_plan(&checkup->settings, port);
        if (plan.port != SETTING_OFF)
            check_port(checkup, plan);
    }
}

void check_file_limit(Checkup *checkup)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    bool is_low = limit.rlim_max < AMPLE_FILES;
    report(checkup, is_low ? DOUBTFUL : FINE, "open files", "the hard limit here is %zu%s",
           (size_t)limit.rlim_max,
           is_low ? ", which holds back deliveries and clients; raise it to 32768 with ulimit -Hn "
                    "or LimitNOFILE"
                  : "");
}
