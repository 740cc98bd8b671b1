#include "net/client/answer.h"

#include <curl/curl.h>
#define ZLIB_CONST
#include <zlib.h>

#define LONGEST_WAIT_SECONDS INT32_MAX
#define GZIP_OR_ZLIB (MAX_WBITS + 32) /* Tells zlib to go by the stream's own header. */
#define WORST_FRAMING 32              /* Bytes on the wire for a byte in a record of its own. */

void answer_free(Answer *answer)
{
    if (answer->inflater)
        inflateEnd(answer->inflater);
    answer->inflater = NULL;
    buf_free(&answer->body);
}

static Str *own_place_for(Answer *answer, Str name)
{
    Str *place = NULL;
    if (str_eq_fold(name, STR("location")))
        place = &answer->location;
    else if (str_eq_fold(name, STR("retry-after")))
        place = &answer->retry_after;
    else if (str_eq_fold(name, STR("content-encoding")))
        place = &answer->content_encoding;
    else if (str_eq_fold(name, STR("x-envoy-response-flags")))
        place = &answer->envoy_flags;
    /* The first of a name stands, and trailers are of no use. */
    return place && !place->ptr && !answer->status ? place : NULL;
}

Str *answer_place_for(Answer *answer, Str name)
{
    if (!answer->keeps_headers)
        return own_place_for(answer, name);
    if ((answer->status && !answer->keeps_trailers) || name.len > MAX_NAME_KEPT ||
        !str_is_token(name))
        return NULL;
    StrPair header = {arena_copy(answer->arena, name), STR("")};
    ARENA_APPEND(answer->arena, answer->headers, answer->header_count, header);
    return &answer->headers[answer->header_count - 1].value;
}

void answer_keep(Answer *answer, Str *place, Str value)
{
    *place = arena_copy(answer->arena, str_trim(value));
}

void answer_end_head(Answer *answer, int status)
{
    if (status < 200) {
        answer->location = answer->retry_after = answer->content_encoding = answer->envoy_flags =
            (Str){0};
        answer->headers = NULL;
        answer->header_count = 0;
        return;
    }
    for (size_t i = 0; i < answer->header_count; i++) {
        Str *place = own_place_for(answer, answer->headers[i].key);
        if (place)
            *place = answer->headers[i].value;
    }
    answer->status = status;
}

static bool store(Answer *answer, Str bytes)
{
    if (bytes.len > answer->max_body_bytes - answer->body.len) {
        answer->body_too_large = true;
        buf_free(&answer->body);
        return false;
    }
    buf_add(&answer->body, bytes);
    return true;
}

static bool inflate_and_store(Answer *answer, Str bytes)
{
    if (!answer->inflater) {
        answer->inflater = ARENA_NEW(answer->arena, z_stream);
        if (inflateInit2(answer->inflater, GZIP_OR_ZLIB) != Z_OK)
            panic("cannot start zlib");
    }
    z_stream *inflater = answer->inflater;
    inflater->next_in = (const Bytef *)bytes.ptr;
    inflater->avail_in = (uInt)bytes.len;
    do {
        char plain[KIB(8)];
        inflater->next_out = (Bytef *)plain;
        inflater->avail_out = sizeof plain;
        int result = inflate(inflater, Z_NO_FLUSH);
        if (!store(answer, (Str){plain, sizeof plain - inflater->avail_out}))
            return false;
        if (result == Z_STREAM_END)
            inflateReset(inflater); /* Another member may follow. */
        else if (result != Z_OK)
            return result == Z_BUF_ERROR; /* Which only asks for more. */
    } while (inflater->avail_in > 0 || inflater->avail_out == 0);
    return true;
}

static bool is_compressed(Str encoding)
{
    return str_eq_fold(encoding, STR("gzip")) || str_eq_fold(encoding, STR("x-gzip")) ||
           str_eq_fold(encoding, STR("deflate"));
}

bool answer_add_body(Answer *answer, Str bytes)
{
    return is_compressed(answer->content_encoding) ? inflate_and_store(answer, bytes)
                                                   : store(answer, bytes);
}

size_t answer_wire_limit(const Answer *answer)
{
    return MAX_HEAD_BYTES + MIN(answer->max_body_bytes, UINT32_MAX) * WORST_FRAMING;
}

bool answer_is_success(const Answer *answer)
{
    return answer->status / 100 == 2;
}

Str answer_envoy_failure(const Answer *answer)
{
    return str_eq(answer->envoy_flags, STR("-")) ? (Str){0} : answer->envoy_flags;
}

static Micros parse_retry_after(Str text)
{
    int64_t seconds;
    if (!text.len)
        return 0;
    if (!str_to_int(text, &seconds))
        seconds = curl_getdate(text.ptr, NULL) - clock_wall() / SECONDS(1); /* Nonsense is -1. */
    return SECONDS(CLAMP(seconds, 0, LONGEST_WAIT_SECONDS));
}

HttpResponse answer_to_response(const Answer *answer, Str url)
{
    HttpResponse response = {
        .outcome = HTTP_ANSWERED,
        .status = answer->status,
        .body = arena_copy(answer->arena, buf_str(&answer->body)),
        .body_too_large = answer->body_too_large,
        .retry_after = parse_retry_after(answer->retry_after),
        .headers = answer->headers,
        .header_count = answer->header_count,
    };
    if (answer->status / 100 == 3 && answer->location.len) {
        response.location = answer->location;
        response.redirect_url = url_resolve(answer->arena, url, answer->location);
    }
    return response;
}
