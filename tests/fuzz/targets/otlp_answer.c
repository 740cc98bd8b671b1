/* What a collector answers to an export: gRPC's three trailers, a line each, and then the body. */
#include "target.h"

#include "otlp/call.h"

#define PARTIAL_SUCCESS "\x0a\x06\x08\x02\x12\x02no"

FUZZ_SEEDS(STR_INIT("0\n\n\n\0\0\0\0\x08" PARTIAL_SUCCESS), STR_INIT("14\n\n\n" PARTIAL_SUCCESS),
           STR_INIT("8\nslow%20d%C3%B6wn\n"
                    "CAgaMQoodHlwZS5nb29nbGVhcGlzLmNvbS9nb29nbGUucnBjLlJldHJ5SW5mbxIFCgMIrAI\n"));

static Receipt check(HttpCall call, bool is_grpc)
{
    call.is_grpc = is_grpc;
    Receipt receipt = export_receipt(&call);
    HOLDS(!(receipt.was_taken && receipt.may_retry));
    HOLDS(receipt.rejected >= 0 && receipt.retry_after >= 0);
    HOLDS((receipt.was_taken && !receipt.rejected) == !receipt.problem.len);
    HOLDS(is_text(receipt.problem) && receipt.problem.len < KIB(2));
    return receipt;
}

bool fuzz_target(Arena *arena, Str input)
{
    StrPair trailers[] = {{.key = STR("grpc-status")},
                          {.key = STR("grpc-message")},
                          {.key = STR("grpc-status-details-bin")}};
    for (size_t i = 0; i < COUNT_OF(trailers); i++)
        trailers[i].value = str_cut(&input, '\n');
    HttpCall call = {
        .arena = arena,
        .response = {
            .status = 200, .body = input, .headers = trailers, .header_count = COUNT_OF(trailers)}};

    Receipt over_http = check(call, false), over_grpc = check(call, true);
    HOLDS(over_http.was_taken);
    return over_http.rejected || over_grpc.rejected || over_grpc.retry_after;
}
