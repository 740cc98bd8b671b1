#include "otlp/call.h"

#include "base/encoding.h"
#include "otlp/protobuf.h"

#include <endian.h>
#define ZLIB_CONST
#include <zlib.h>

#define MAX_ANSWER_BYTES KIB(64)
#define MAX_QUOTED_BYTES 300
#define GRPC_PREFIX_BYTES 5 /* Whether a message is compressed, and its length. */

enum {
    GRPC_OK = 0,
    GRPC_CANCELLED = 1,
    GRPC_DEADLINE_EXCEEDED = 4,
    GRPC_RESOURCE_EXHAUSTED = 8,
    GRPC_ABORTED = 10,
    GRPC_OUT_OF_RANGE = 11,
    GRPC_UNAVAILABLE = 14,
    GRPC_DATA_LOSS = 15,
};

static Str gzip(Arena *arena, Str plain)
{
    enum { WITH_GZIP_HEADER = MAX_WBITS + 16, MEMORY_LEVEL = 8 };
    z_stream stream = {.next_in = (const Bytef *)plain.ptr, .avail_in = (uInt)plain.len};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, WITH_GZIP_HEADER, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        panic("cannot start zlib");
    stream.avail_out = (uInt)deflateBound(&stream, plain.len);
    Bytef *packed = stream.next_out = arena_alloc(arena, stream.avail_out);
    deflate(&stream, Z_FINISH);
    deflateEnd(&stream);
    return (Str){(const char *)packed, stream.total_out};
}

static Str grpc_frame(Arena *arena, Str message, bool is_compressed)
{
    char prefix[GRPC_PREFIX_BYTES] = {(char)is_compressed};
    uint32_t length = htobe32((uint32_t)message.len);
    memcpy(prefix + 1, &length, sizeof length);
    return ARENA_CONCAT(arena, (Str){prefix, sizeof prefix}, message);
}

HttpCall export_call(Arena *arena, const Target *target, Str message)
{
    if (target->is_gzipped)
        message = gzip(arena, message);
    return (HttpCall){
        .arena = arena,
        .method = "POST",
        .url = target->url,
        .headers = target->headers.pairs,
        .header_count = target->headers.count,
        .body = target->is_grpc ? grpc_frame(arena, message, target->is_gzipped) : message,
        .timeout = target->timeout,
        .max_response_bytes = MAX_ANSWER_BYTES,
        .keeps_headers = target->is_grpc,
        .is_grpc = target->is_grpc,
    };
}

static Str quoted(Arena *arena, Str said)
{
    return utf8_repair(arena, (Str){said.ptr, MIN(said.len, MAX_QUOTED_BYTES)});
}

/* The responses of the three signals have the same shape. */
static Receipt receipt_of_success(Arena *arena, Str response)
{
    enum { PARTIAL_SUCCESS = 1, REJECTED = 1, ERROR_MESSAGE = 2 };
    Str partial = protobuf_find(response, PARTIAL_SUCCESS).bytes;
    Receipt receipt = {.was_taken = true,
                       .rejected = (int64_t)MIN(protobuf_find(partial, REJECTED).value, INT64_MAX)};
    if (receipt.rejected)
        receipt.problem = ARENA_CONCAT(arena, STR("the collector rejected a part: "),
                                       quoted(arena, protobuf_find(partial, ERROR_MESSAGE).bytes));
    return receipt;
}

static Str header_of(const HttpResponse *response, const char *name)
{
    for (size_t i = 0; i < response->header_count; i++)
        if (str_eq_fold(response->headers[i].key, str_from(name)))
            return response->headers[i].value;
    return (Str){0};
}

/* Looks for a RetryInfo in a google.rpc.Status, which is in base64 that may lack its padding. */
static bool find_retry_delay(Arena *arena, Str encoded, Micros *delay)
{
    enum { DETAILS = 3, TYPE_URL = 1, VALUE = 2, RETRY_DELAY = 1, WHOLE_SECONDS = 1, NANOS = 2 };
    Str status, padding = {"===", -encoded.len % 4};
    if (!base64_decode(arena, ARENA_CONCAT(arena, encoded, padding), &status))
        return false;
    for (ProtobufField field; protobuf_next(&status, &field);) {
        Str type = protobuf_find(field.bytes, TYPE_URL).bytes;
        if (field.number != DETAILS || !str_ends_with(type, STR("/google.rpc.RetryInfo")))
            continue;
        Str duration = protobuf_find(protobuf_find(field.bytes, VALUE).bytes, RETRY_DELAY).bytes;
        *delay = SECONDS(MIN(protobuf_find(duration, WHOLE_SECONDS).value, INT32_MAX)) +
                 (Micros)MIN(protobuf_find(duration, NANOS).value, INT32_MAX) / 1000;
        return true;
    }
    return false;
}

static bool is_transient(int64_t code, bool has_retry_delay)
{
    return code == GRPC_CANCELLED || code == GRPC_DEADLINE_EXCEEDED || code == GRPC_ABORTED ||
           code == GRPC_OUT_OF_RANGE || code == GRPC_UNAVAILABLE || code == GRPC_DATA_LOSS ||
           (code == GRPC_RESOURCE_EXHAUSTED && has_retry_delay);
}

static Receipt receipt_of_grpc(Arena *arena, const HttpResponse *response)
{
    int64_t code;
    if (!str_to_int(header_of(response, "grpc-status"), &code))
        return (Receipt){.may_retry = true, .problem = STR("the answer had no gRPC status")};
    Str body = response->body;
    bool is_readable = body.len >= GRPC_PREFIX_BYTES && !body.ptr[0];
    if (code == GRPC_OK)
        return receipt_of_success(arena, is_readable ? str_skip(body, GRPC_PREFIX_BYTES) : STR(""));

    Str said = quoted(arena, percent_decode(arena, header_of(response, "grpc-message")));
    Receipt receipt = {.problem =
                           arena_printf(arena, "the collector answered gRPC status %lld: %.*s",
                                        (long long)code, STR_ARG(said))};
    Str details = header_of(response, "grpc-status-details-bin");
    receipt.may_retry = is_transient(code, find_retry_delay(arena, details, &receipt.retry_after));
    return receipt;
}

Receipt export_receipt(const HttpCall *call)
{
    const HttpResponse *response = &call->response;
    int status = response->status;
    if (response->outcome != HTTP_ANSWERED)
        return (Receipt){.may_retry = true, .problem = response->cause};
    if (status / 100 == 2)
        return call->is_grpc ? receipt_of_grpc(call->arena, response)
                             : receipt_of_success(call->arena, response->body);
    return (Receipt){
        .may_retry = status == 429 || (status >= 502 && status <= 504),
        .retry_after = response->retry_after,
        .problem = arena_printf(call->arena, "the collector answered %d", status),
    };
}
