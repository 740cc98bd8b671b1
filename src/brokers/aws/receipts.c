#include "brokers/aws/receipts.h"

#include "base/backoff.h"
#include "base/encoding.h"
#include "base/json_writer.h"
#include "base/log.h"

#define CALL_TIMEOUT SECONDS(10)
#define MAX_FAILURES 5
/* A renewal that fails leaves time for three more. */
#define TICKS_PER_LEASE 6
#define TICKS_UNTIL_RENEWAL 2

typedef struct {
    Link link;
    Arena arena;
    Receipts *receipts;
    List entries;
    Micros started_at;
    AwsCall call;
    Timer retry;
} BatchCall;

static void enqueue(Receipts *receipts, Receipt *receipt)
{
    bool is_deletion = receipt->fate == RECEIPT_DELETED;
    list_push(is_deletion ? &receipts->to_delete : &receipts->to_change, &receipt->call_link);
    if (!timer_is_running(&receipts->end_of_turn))
        timer_start(&receipts->end_of_turn, 0);
}

static void free_call(BatchCall *batch)
{
    timer_stop(&batch->retry);
    arena_release(&batch->arena);
    free(batch);
}

static void end_call(BatchCall *batch)
{
    list_remove(&batch->receipts->calls, &batch->link);
    free_call(batch);
}

static void retry_entries(Timer *timer)
{
    BatchCall *batch = CONTAINER_OF(timer, BatchCall, retry);
    for (Receipt *receipt; (receipt = LIST_POP(&batch->entries, Receipt, call_link));)
        enqueue(batch->receipts, receipt);
    end_call(batch);
}

static void warn_of(const AwsCall *call, const AwsFailure *failure)
{
    static LogThrottle throttle;
    if (log_throttle_allows(&throttle, 1))
        log_warn("a call to SQS failed, so a message may come again",
                 LOG_TEXT("action", call->action), LOG_STR("error", failure->cause));
}

/* True if it should be sent again. */
static bool conclude(const BatchCall *batch, Receipt *receipt, const AwsFailure *failure)
{
    Receipts *receipts = batch->receipts;
    bool may_pass = failure->fault == AWS_UNANSWERED || failure->fault == AWS_THROTTLED ||
                    failure->fault == AWS_DOWN;
    if (receipt->is_renewing) {
        receipt->is_renewing = false;
        if (!may_pass)
            receipt->leased_at = batch->started_at;
        if (receipt->fate != RECEIPT_HELD)
            enqueue(receipts, receipt);
        return false;
    }
    if (may_pass && receipt->failures < MAX_FAILURES)
        return true;
    list_remove(&receipts->all, &receipt->link);
    receipts->on_gone(receipts, receipt);
    return false;
}

static void on_reply(AwsCall *call)
{
    BatchCall *batch = CONTAINER_OF(call, BatchCall, call);
    List entries = list_take(&batch->entries);
    Micros wait = 0;
    for (size_t index = 0; entries.count; index++) {
        Receipt *receipt = LIST_POP(&entries, Receipt, call_link);
        AwsFailure failure = call->failure.fault ? call->failure : sqs_entry_failure(call, index);
        if (failure.fault)
            warn_of(call, &failure);
        if (conclude(batch, receipt, &failure)) {
            list_push(&batch->entries, &receipt->call_link);
            wait = backoff_next(&receipt->failures);
        }
    }
    if (batch->entries.count)
        timer_start(&batch->retry, wait);
    else
        end_call(batch);
}

static Str describe_entries(BatchCall *batch, bool changes_visibility)
{
    const Receipts *receipts = batch->receipts;
    JsonOut request = json_new_object(&batch->arena);
    json_add_str(request, "QueueUrl", receipts->queue_url);
    JsonOut entries = json_add_array(request, "Entries");
    int64_t index = 0;
    LIST_EACH(receipt, &batch->entries, Receipt, call_link) {
        JsonOut entry = json_add_object(entries, NULL);
        json_add_str(entry, "Id", decimal_encode(&batch->arena, index++));
        json_add_str(entry, "ReceiptHandle", receipt->handle);
        Micros hidden_for = receipt->is_renewing ? receipts->lease : receipt->delay;
        if (changes_visibility)
            json_add_int(entry, "VisibilityTimeout", howmany(hidden_for, SECONDS(1)));
    }
    return json_write(request);
}

static void send_batch(Receipts *receipts, List *outbox)
{
    BatchCall *batch = NEW(BatchCall);
    batch->receipts = receipts;
    batch->started_at = clock_monotonic();
    timer_init(&batch->retry, receipts->loop, retry_entries);
    list_push(&receipts->calls, &batch->link);
    while (outbox->count && batch->entries.count < SQS_MAX_BATCH)
        list_push(&batch->entries, list_pop(outbox));

    bool changes_visibility = outbox == &receipts->to_change;
    batch->call = (AwsCall){
        .done = on_reply,
        .arena = &batch->arena,
        .action = changes_visibility ? "ChangeMessageVisibilityBatch" : "DeleteMessageBatch",
        .body = describe_entries(batch, changes_visibility),
        .timeout = CALL_TIMEOUT,
    };
    aws_call(receipts->client, &batch->call);
}

static void empty_outboxes(Timer *timer)
{
    Receipts *receipts = CONTAINER_OF(timer, Receipts, end_of_turn);
    while (receipts->to_delete.count)
        send_batch(receipts, &receipts->to_delete);
    while (receipts->to_change.count)
        send_batch(receipts, &receipts->to_change);
}

static void renew_leases(Timer *timer)
{
    Receipts *receipts = CONTAINER_OF(timer, Receipts, renewal);
    Micros tick = receipts->lease / TICKS_PER_LEASE;
    Micros due_if_before = clock_monotonic() - TICKS_UNTIL_RENEWAL * tick;
    LIST_EACH(receipt, &receipts->all, Receipt, link) {
        if (receipt->fate == RECEIPT_HELD && !receipt->is_renewing &&
            receipt->leased_at < due_if_before) {
            receipt->is_renewing = true;
            enqueue(receipts, receipt);
        }
    }
    if (receipts->all.count)
        timer_start(timer, tick);
}

void receipts_init(Receipts *receipts, Loop *loop)
{
    receipts->loop = loop;
    timer_init(&receipts->end_of_turn, loop, empty_outboxes);
    timer_init(&receipts->renewal, loop, renew_leases);
}

void receipts_close(Receipts *receipts)
{
    timer_stop(&receipts->end_of_turn);
    timer_stop(&receipts->renewal);
    for (BatchCall *batch; (batch = LIST_POP(&receipts->calls, BatchCall, link));)
        free_call(batch);
}

void receipts_add(Receipts *receipts, Receipt *receipt, Str handle)
{
    *receipt = (Receipt){.handle = handle, .leased_at = clock_monotonic()};
    list_push(&receipts->all, &receipt->link);
    if (!timer_is_running(&receipts->renewal))
        timer_start(&receipts->renewal, receipts->lease / TICKS_PER_LEASE);
}

static void seal_fate(Receipts *receipts, Receipt *receipt, ReceiptFate fate)
{
    receipt->fate = fate;
    if (!receipt->is_renewing)
        enqueue(receipts, receipt);
}

void receipts_delete(Receipts *receipts, Receipt *receipt)
{
    seal_fate(receipts, receipt, RECEIPT_DELETED);
}

void receipts_return(Receipts *receipts, Receipt *receipt, Micros delay)
{
    receipt->delay = delay;
    seal_fate(receipts, receipt, RECEIPT_RETURNED);
}
