/* credentials.h: the operator's keys, fetched when first needed and renewed before they expire.
 * Nothing is fetched while nothing is asked for. Threads: one loop only. */
#pragma once

#include "brokers/aws/sigv4.h"
#include "net/client/outbound.h"

#define AWS_FETCH_TIMEOUT SECONDS(10)

typedef struct AwsCredentials AwsCredentials;

/* The first member of each provider's own struct. */
struct AwsCredentials {
    /* Must lead to one aws_credentials_renew() or aws_credentials_fail(), now or later. */
    void (*fetch)(AwsCredentials *credentials);
    void (*abandon)(AwsCredentials *credentials); /* Optional: is called on closing. */
    Loop *loop;
    /* A client of its own, since a renewal can be in progress when its idle user is closed. */
    HttpClient *http;
    Arena scratch; /* Emptied before each fetch. */

    Arena arena; /* Of the keys. */
    AwsKeys keys;
    Micros renew_at, usable_until; /* Monotonic. */
    bool is_fetching;
    int failures;
    Error problem;
    List waits;
};

/* Embedded in whatever waits for keys. */
typedef struct AwsKeysWait {
    Link link;
    Timer timer;
    AwsCredentials *credentials;
    void (*resume)(struct AwsKeysWait *wait, const char *problem); /* NULL: the keys are there. */
} AwsKeysWait;

/* False if there are none to use now. Starts a renewal if one is due. */
bool aws_credentials_are_ready(AwsCredentials *credentials);
/* Resumes it once, within the timeout, and never from inside this call. */
void aws_credentials_wait(AwsCredentials *credentials, AwsKeysWait *wait, Micros timeout);
/* Those that wait are never resumed, and must not have been freed yet. NULL is fine. */
void aws_credentials_close(AwsCredentials *credentials);

/* For providers. */
void aws_credentials_init(AwsCredentials *credentials, const Outbound *outbound,
                          const ProxyRules *proxies, void (*fetch)(AwsCredentials *credentials));
/* The expiry is RFC 3339, or empty if there is none. Keys that are not whole count as a failure,
 * which names `origin`. */
void aws_credentials_renew(AwsCredentials *credentials, const char *origin, AwsKeys keys,
                           Str expiry);
void aws_credentials_fail(AwsCredentials *credentials, const char *format, ...) PRINTF_LIKE(2, 3);

AwsKeys aws_keys_copy(Arena *arena, AwsKeys keys);
