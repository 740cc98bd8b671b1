/* What a Kafka broker sends. The first byte chooses what it was asked. */
#include "target.h"

#include "brokers/kafka/inspector.h"

#define ID "\0\0\0\7"
#define NONE "\0\0\0\0"
#define ONE "\0\0\0\1"
#define TWO "\0\0\0\2"
#define BROKER(id) id "\0\1h\0\0\x23\x84"
#define PARTITION "\0\0" NONE TWO ONE TWO ONE TWO

static const struct {
    int16_t api, version;
} questions[] = {
    {API_VERSIONS, 0}, {API_VERSIONS, 3}, {API_METADATA, 0}, {API_METADATA, 4}, {API_PRODUCE, 7},
};

/* The size of the frame is left out, since few mutants would get it right. */
FUZZ_SEEDS(STR_INIT("\0" ID "\0\0" TWO "\0\0\0\3\0\x0b\0\3\0\0\0\x0c"),
           STR_INIT("\1" ID "\0\0\2\0\x47\0\0\0\0\1\5\1x" NONE "\0"),
           STR_INIT("\2" ID TWO BROKER(ONE) BROKER(TWO) ONE "\0\0\0\1t" ONE PARTITION),
           STR_INIT("\3" ID NONE TWO BROKER(ONE) "\xff\xff" BROKER(
               TWO) "\0\1r\0\1k" ONE ONE "\0\0\0\1t\0" ONE PARTITION),
           STR_INIT("\4" ID ONE "\0\1t" ONE NONE "\0\0" NONE ONE));

/* What librdkafka would be given. */
static Str inspect(Arena *arena, size_t question, Str replies, Str (*take)(Str *))
{
    KafkaLedger ledger = {.topic = STR("t")};
    KafkaInspector inspector = {.ledger = &ledger};
    Buf request = {0}, passed = {0};
    Error err = {0};
    wire_add_int32(&request, 8);
    wire_add_int16(&request, questions[question].api);
    wire_add_int16(&request, questions[question].version);
    buf_add(&request, STR(ID));
    HOLDS(kafka_inspect_requests(&inspector, buf_finish(&request, arena), &err));

    while (replies.len && kafka_inspect_replies(&inspector, take(&replies), &passed, &err))
        HOLDS(inspector.reply.len <= KAFKA_MAX_REPLY_BYTES + sizeof(int32_t));
    kafka_inspector_free(&inspector);
    return buf_finish(&passed, arena);
}

static bool check(Arena *arena, size_t question, Str replies)
{
    Str passed = inspect(arena, question, replies, fuzz_take_all);
    HOLDS(str_eq(inspect(arena, question, replies, fuzz_take_piece), passed));
    if (!passed.len)
        return false;
    /* It is one whole frame, with nothing left in it to take out. */
    WireReader reader = {.rest = passed};
    size_t size = wire_read_count(&reader, INT32_MAX);
    HOLDS(size == reader.rest.len);
    HOLDS(str_eq(inspect(arena, question, passed, fuzz_take_all), passed));
    return true;
}

bool fuzz_target(Arena *arena, Str input)
{
    if (!input.len)
        return false;
    size_t question = (unsigned char)input.ptr[0] % COUNT_OF(questions);
    Str reply = str_skip(input, 1);
    Buf framed = {0};
    wire_add_int32(&framed, (int32_t)reply.len);
    buf_add(&framed, reply);
    check(arena, question, reply);
    return check(arena, question, buf_finish(&framed, arena));
}
