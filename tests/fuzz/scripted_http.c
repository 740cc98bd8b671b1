#include "scripted_http.h"

#include "base/log.h"

#define QUIET_TURNS 4 /* More than any caller takes to make its next call. */
#define STATUS_DIGITS 3

const OutboundRules scripted_rules = {.service_proxies = &proxy_never,
                                      .webhook_proxies = &proxy_never};

static struct {
    Outbound outbound;
    Timer next_turn;
    Caller *caller;
    Str script;
    List calls; /* Of HttpCall. */
    int quiet_turns;
    Op *done;
} stage;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
HttpClient *__wrap_http_client_new(Loop *loop, HttpClientOptions options);
void __wrap_http_client_send(HttpClient *client, HttpCall *call);

HttpClient *__wrap_http_client_new(Loop *loop, HttpClientOptions options)
{
    (void)loop, (void)options;
    return NULL;
}

void __wrap_http_client_send(HttpClient *client, HttpCall *call)
{
    (void)client;
    list_push(&stage.calls, &call->op.link);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void answer(HttpCall *call, Str line)
{
    Str body = line, digits = str_cut(&body, ' ');
    int64_t status;
    if (digits.len != STATUS_DIGITS || !str_to_int(digits, &status) || status < 200) {
        status = 200;
        body = line;
    }
    call->response = (HttpResponse){.outcome = HTTP_ANSWERED,
                                    .status = (int)status,
                                    .body_too_large = body.len > call->max_response_bytes};
    if (!call->response.body_too_large)
        call->response.body = arena_copy(call->arena, body);
    call->op.resume(&call->op);
}

static void take_turn(Timer *timer)
{
    Caller *caller = stage.caller;
    if (caller->turn)
        caller->turn(caller);
    if (stage.calls.count && stage.script.ptr) {
        stage.quiet_turns = 0;
        answer(LIST_POP(&stage.calls, HttpCall, op.link), str_cut(&stage.script, '\n'));
    }
    if (++stage.quiet_turns <= QUIET_TURNS) {
        timer_start(timer, 0);
        return;
    }
    stage.calls = (List){0};
    caller->close(caller);
    op_complete(stage.done);
}

static void begin(Op *op)
{
    stage.quiet_turns = 0;
    stage.caller->open(stage.caller, &stage.outbound);
    timer_init(&stage.next_turn, op->home, take_turn);
    timer_start(&stage.next_turn, 0);
}

void run_script(Caller *caller, Str script)
{
    if (!stage.outbound.loop) {
        log_set_level(LOG_LEVEL_ERROR);
        stage.outbound = (Outbound){.loop = loop_start("script"), .rules = &scripted_rules};
    }
    Waiter waiter;
    Op start = {.home = stage.outbound.loop, .resume = begin};
    stage.caller = caller;
    stage.script = script;
    stage.done = waiter_op(&waiter);
    op_complete(&start);
    waiter_wait(&waiter);
}
