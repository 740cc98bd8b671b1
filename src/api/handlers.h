/* handlers.h: what the routes lead to. routes.h says what a handler may and must do. */
#pragma once

#include "api/call.h"

/* publishing.c */
void start_publish(Call *call);
void start_publish_batch(Call *call);

/* health.c */
void answer_healthz(Call *call);
void answer_livez(Call *call);

/* nodes.c */
bool list_nodes(Call *call, Error *err);

/* surveys.c */
bool get_backlog(Call *call, Error *err);
bool list_worst_destinations(Call *call, Error *err);

/* reporting.c */
void answer_metrics(Call *call);

/* web.c */
void answer_portal(Call *call);
void answer_console(Call *call);
void answer_asset(Call *call);

/* openapi.c */
void answer_openapi(Call *call);

/* schemas.c */
bool list_topics(Call *call, Error *err);
bool list_destination_types(Call *call, Error *err);
bool get_destination_type(Call *call, Error *err);

/* tenants.c */
bool list_tenants(Call *call, Error *err);
bool get_tenant(Call *call, Error *err);
bool put_tenant(Call *call, Error *err);
bool delete_tenant(Call *call, Error *err);
bool pause_tenant(Call *call, Error *err);
bool resume_tenant(Call *call, Error *err);

/* portal_access.c */
bool get_tenant_token(Call *call, Error *err);
bool get_portal_link(Call *call, Error *err);

/* destinations.c */
bool list_destinations(Call *call, Error *err);
bool create_destination(Call *call, Error *err);
bool get_destination(Call *call, Error *err);
bool patch_destination(Call *call, Error *err);
bool delete_destination(Call *call, Error *err);
bool enable_destination(Call *call, Error *err);
bool disable_destination(Call *call, Error *err);
bool pause_destination(Call *call, Error *err);
bool resume_destination(Call *call, Error *err);
/* Gives a copy of the one that the path names, for the caller to edit. */
MUST_USE bool find_named_destination(Call *call, Destination *destination, Error *err);
MUST_USE bool check_destination_is_enabled(Call *call, const Destination *destination);

/* test_event.c */
bool send_test_event(Call *call, Error *err);

/* history.c */
bool list_events(Call *call, Error *err);
bool get_event(Call *call, Error *err);
bool list_attempts(Call *call, Error *err);
bool get_attempt(Call *call, Error *err);
/* The newest with the id that the path gives. */
MUST_USE bool find_named_event(Call *call, bool with_data, Event *event, Error *err);

/* metrics.c */
bool get_event_metrics(Call *call, Error *err);
bool get_attempt_metrics(Call *call, Error *err);

/* deliveries.c */
bool list_deliveries(Call *call, Error *err);
bool list_destination_deliveries(Call *call, Error *err);
/* Where each of them stands, without its attempts. */
MUST_USE bool summarize_deliveries(Call *call, const Event *event, Arena *arena, Str *json,
                                   Error *err);

/* scheduled_events.c */
bool cancel_schedule(Call *call, Error *err);

/* jobs.c */
bool start_replay(Call *call, Error *err);
bool start_cancellation(Call *call, Error *err);
bool get_job(Call *call, Error *err);
bool stop_job(Call *call, Error *err);

/* retry.c */
bool retry_delivery(Call *call, Error *err);

/* dead_letters.c */
bool list_dead_letters(Call *call, Error *err);
bool get_dead_letter(Call *call, Error *err);
bool delete_dead_letter(Call *call, Error *err);
bool replay_dead_letter(Call *call, Error *err);
