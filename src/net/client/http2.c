/* HTTP/2, on nghttp2: many exchanges at a time, each known by the id of its HTTP/2 stream. */
#include "net/client/session.h"

#include <nghttp2/nghttp2.h>

#define MAX_CAPACITY 256
#define WINDOW_BYTES ((int32_t)MIB(1))
#define MAX_SENT_HEAD_BYTES                                                                    \
    MIB(1)                       /* Past what the limits on custom headers and metadata allow. \
                                  */
#define HEADER_OVERHEAD_BYTES 32 /* As RFC 9113 reckons the size of a head. */
#define PSEUDO_HEADERS 4

typedef struct {
    Session session;
    nghttp2_session *frames;
    Map by_id;
    bool retired;
    uint64_t reads;
    char *record; /* While writing: where frames gather, so that many share a system call. */
    size_t record_length;
} Http2;

/* NULL once it has ended, which is how nghttp2 is kept from memory that may be gone. */
static Exchange *exchange_of(const Http2 *http, int32_t id)
{
    return MAP_FIND(&http->by_id, MAP_KEY(id), Exchange, http2.node);
}

static void retire(Http2 *http)
{
    http->retired = true;
    http->session.capacity = 0;
}

static void end(Http2 *http, Exchange *exchange, Ending ending)
{
    map_remove(&http->by_id, &exchange->http2.node);
    session_end(&http->session, exchange, ending);
}

static void cancel(Http2 *http, Exchange *exchange, Ending ending)
{
    nghttp2_submit_rst_stream(http->frames, NGHTTP2_FLAG_NONE, exchange->http2.id, NGHTTP2_CANCEL);
    end(http, exchange, ending);
}

static int on_header(nghttp2_session *frames, const nghttp2_frame *frame, const uint8_t *name_bytes,
                     size_t name_length, const uint8_t *value_bytes, size_t value_length,
                     uint8_t flags, void *http)
{
    (void)frames;
    (void)flags;
    Exchange *exchange = exchange_of(http, frame->hd.stream_id);
    if (!exchange)
        return 0;
    Answer *answer = &exchange->answer;
    Str name = {(const char *)name_bytes, name_length};
    Str value = {(const char *)value_bytes, value_length};
    Str *place = answer_place_for(answer, name);
    int64_t status;
    answer->head_bytes += name.len + value.len + HEADER_OVERHEAD_BYTES;
    if (answer->head_bytes > MAX_HEAD_BYTES)
        cancel(http, exchange, ENDED_READING);
    else if (str_eq(name, STR(":status")) && str_to_int(value, &status))
        exchange->http2.status = (int)status;
    else if (place)
        answer_keep(answer, place, value);
    return 0;
}

static int on_data(nghttp2_session *frames, uint8_t flags, int32_t id, const uint8_t *bytes,
                   size_t length, void *http)
{
    (void)frames;
    (void)flags;
    Exchange *exchange = exchange_of(http, id);
    if (exchange && !answer_add_body(&exchange->answer, (Str){(const char *)bytes, length}))
        cancel(http, exchange, ENDED_READING);
    return 0;
}

static void on_part_of_answer(Http2 *http, const nghttp2_frame *frame)
{
    Exchange *exchange = exchange_of(http, frame->hd.stream_id);
    if (!exchange)
        return;
    if (frame->hd.type == NGHTTP2_HEADERS)
        answer_end_head(&exchange->answer, exchange->http2.status);
    /* A receiver that accepts a request before it has the whole of it is still owed the rest. */
    if ((frame->hd.flags & NGHTTP2_FLAG_END_STREAM) && exchange->http2.unsent.len &&
        !answer_is_success(&exchange->answer))
        cancel(http, exchange, ENDED_READING);
}

static int on_frame_received(nghttp2_session *frames, const nghttp2_frame *frame, void *arg)
{
    Http2 *http = arg;
    if (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) {
        on_part_of_answer(http, frame);
    } else if (frame->hd.type == NGHTTP2_GOAWAY) {
        retire(http); /* nghttp2 goes on to close the streams that it turns away, as refused. */
    } else if (frame->hd.type == NGHTTP2_SETTINGS && !http->retired) {
        uint32_t limit =
            nghttp2_session_get_remote_settings(frames, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
        http->session.capacity = MIN(limit, MAX_CAPACITY);
    }
    return 0;
}

static int on_frame_sent(nghttp2_session *frames, const nghttp2_frame *frame, void *http)
{
    (void)frames;
    Exchange *exchange = exchange_of(http, frame->hd.stream_id);
    if (frame->hd.type == NGHTTP2_GOAWAY)
        retire(http);
    else if (exchange)
        exchange->http2.started = true;
    return 0;
}

static int on_stream_closed(nghttp2_session *frames, int32_t id, uint32_t error, void *http)
{
    (void)frames;
    Exchange *exchange = exchange_of(http, id);
    if (!exchange)
        return 0;
    if (error == NGHTTP2_REFUSED_STREAM || error == NGHTTP2_HTTP_1_1_REQUIRED) {
        retire(http);
        end(http, exchange, error == NGHTTP2_REFUSED_STREAM ? ENDED_REFUSED : ENDED_NEEDS_HTTP1);
    } else {
        end(http, exchange, exchange->answer.status ? ENDED_READING : ENDED_RESET);
    }
    return 0;
}

static ssize_t supply_body(nghttp2_session *frames, int32_t id, uint8_t *buffer, size_t room,
                           uint32_t *flags, nghttp2_data_source *source, void *http)
{
    (void)frames;
    (void)source;
    Exchange *exchange = exchange_of(http, id);
    if (!exchange)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    Str *unsent = &exchange->http2.unsent;
    size_t count = MIN(room, unsent->len);
    memcpy(buffer, unsent->ptr, count);
    *unsent = str_skip(*unsent, count);
    if (unsent->len == 0)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)count;
}

static ssize_t gather(nghttp2_session *frames, const uint8_t *bytes, size_t length, int flags,
                      void *arg)
{
    (void)frames;
    (void)flags;
    Http2 *http = arg;
    size_t count = MIN(length, TRANSPORT_RECORD_BYTES - http->record_length);
    memcpy(http->record + http->record_length, bytes, count);
    http->record_length += count;
    return count ? (ssize_t)count : NGHTTP2_ERR_WOULDBLOCK;
}

/* This and the next return whether the connection can go on. */
static bool write_frames(Http2 *http)
{
    char record[TRANSPORT_RECORD_BYTES];
    while (!transport_is_congested(http->session.transport)) {
        http->record = record;
        http->record_length = 0;
        int result = nghttp2_session_send(http->frames);
        http->record = NULL;
        if (result != 0)
            return false;
        transport_write(http->session.transport,
                        &(Outgoing){.body = {record, http->record_length}});
        if (http->record_length < sizeof record)
            break;
    }
    return nghttp2_session_want_read(http->frames) || nghttp2_session_want_write(http->frames);
}

static bool read_frames(Http2 *http)
{
    char buffer[TRANSPORT_RECORD_BYTES];
    Str bytes;
    TransportStatus status;
    while ((status = transport_read(http->session.transport, buffer, &bytes)) == TRANSPORT_OK) {
        http->reads++;
        if (nghttp2_session_mem_recv(http->frames, (const uint8_t *)bytes.ptr, bytes.len) < 0)
            return false;
    }
    return status == TRANSPORT_WAIT;
}

static void advance(Session *session)
{
    Http2 *http = CONTAINER_OF(session, Http2, session);
    if (read_frames(http) && write_frames(http))
        return;
    retire(http);
    /* Those that never left may go elsewhere, unless TLS would fail there just the same. */
    bool tls_failed = transport_tls_problem(session->transport);
    for (Exchange *exchange; (exchange = LIST_ITEM(session->exchanges.first, Exchange, link));)
        end(http, exchange, exchange->http2.started || tls_failed ? ENDED_HANGUP : ENDED_REFUSED);
}

/* nghttp2 copies it, and puts the name in lower case. */
static nghttp2_nv field(Str name, Str value)
{
    return (nghttp2_nv){(uint8_t *)name.ptr, (uint8_t *)value.ptr, name.len, value.len,
                        NGHTTP2_NV_FLAG_NONE};
}

static int32_t submit(Http2 *http, const Exchange *exchange)
{
    const Request *request = &exchange->request;
    size_t count = PSEUDO_HEADERS + request->header_count;
    nghttp2_nv *fields = arena_alloc(exchange->call->arena, count * sizeof *fields);
    fields[0] = field(STR(":method"), request->method);
    fields[1] = field(STR(":scheme"), exchange->origin->route.target.scheme);
    fields[2] = field(STR(":authority"), request->host);
    fields[3] = field(STR(":path"), request->target);
    for (size_t i = 0; i < request->header_count; i++)
        fields[PSEUDO_HEADERS + i] = field(request->headers[i].key, request->headers[i].value);
    nghttp2_data_provider body = {.read_callback = supply_body};
    return nghttp2_submit_request(http->frames, NULL, fields, count,
                                  request->body.len ? &body : NULL, NULL);
}

static void start(Session *session, Exchange *exchange)
{
    Http2 *http = CONTAINER_OF(session, Http2, session);
    session_add(session, exchange);
    exchange->http2.id = submit(http, exchange);
    exchange->http2.unsent = exchange->request.body;
    exchange->http2.started = false;
    exchange->http2.reads_before = http->reads;
    map_insert(&http->by_id, &exchange->http2.node, MAP_KEY(exchange->http2.id));
    if (exchange->http2.id < 0) { /* The ids have run out. */
        retire(http);
        end(http, exchange, ENDED_REFUSED);
    }
    transport_wake_owner(session->transport); /* The calls of one turn are written together. */
}

static void time_out(Session *session, Exchange *exchange)
{
    Http2 *http = CONTAINER_OF(session, Http2, session);
    /* A peer that has said nothing, or is not reading, would only swallow further calls. */
    if (http->reads == exchange->http2.reads_before || !exchange->http2.started ||
        transport_is_congested(session->transport))
        retire(http);
    cancel(http, exchange, ENDED_TIMEOUT);
    transport_wake_owner(session->transport);
}

static void free_session(Session *session)
{
    Http2 *http = CONTAINER_OF(session, Http2, session);
    map_free(&http->by_id, NULL);
    nghttp2_session_del(http->frames);
    free(http);
}

static void require(int result)
{
    if (result != 0)
        panic("cannot start nghttp2");
}

static nghttp2_session *new_frames(Http2 *http)
{
    nghttp2_session_callbacks *callbacks;
    require(nghttp2_session_callbacks_new(&callbacks));
    nghttp2_session_callbacks_set_send_callback(callbacks, gather);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    /* Otherwise an odd byte in any header would void the answer. */
    nghttp2_session_callbacks_set_on_invalid_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame_received);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);

    nghttp2_option *options;
    require(nghttp2_option_new(&options));
    nghttp2_option_set_max_send_header_block_length(options, MAX_SENT_HEAD_BYTES);
    /* Until the peer names its limit the other requests wait, so that none is turned away. */
    nghttp2_option_set_peer_max_concurrent_streams(options, 1);
    nghttp2_option_set_max_reserved_remote_streams(options, 0);

    nghttp2_session *frames;
    require(nghttp2_session_client_new2(&frames, callbacks, http, options));
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    return frames;
}

Session *http2_session_new(Transport *transport)
{
    static const SessionOps ops = {start, advance, time_out, free_session};
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_BYTES},
    };
    Http2 *http = NEW(Http2);
    http->session =
        (Session){.ops = &ops, .transport = transport, .capacity = HTTP2_USUAL_CAPACITY};
    http->frames = new_frames(http);
    require(nghttp2_submit_settings(http->frames, NGHTTP2_FLAG_NONE, settings, COUNT_OF(settings)));
    require(
        nghttp2_session_set_local_window_size(http->frames, NGHTTP2_FLAG_NONE, 0, WINDOW_BYTES));
    return &http->session;
}
