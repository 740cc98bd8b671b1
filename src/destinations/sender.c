#include "destinations/sender.h"

#include "base/json_writer.h"

SendResult send_result_failure(Arena *arena, SendStatus status, Str reason)
{
    JsonOut data = json_new_object(arena);
    json_add_str(data, "error", reason);
    return (SendResult){
        .status = status,
        .code = STR("ERR"),
        .cause = arena_copy(arena, reason),
        .response_data = json_write(data),
    };
}

SendResult send_result_error(Arena *arena, Str reason)
{
    return send_result_failure(arena, SEND_REFUSED, reason);
}

void send_refuse(Message *message, Str reason)
{
    message->result = send_result_error(message->arena, reason);
    op_complete(&message->op);
}

SendResult send_result_ok(Str response_data)
{
    return (SendResult){
        .status = SEND_DELIVERED, .code = STR("OK"), .response_data = response_data};
}

SendStatus send_status_of_outcome(HttpOutcome outcome)
{
    if (outcome == HTTP_ADDRESS_NOT_ALLOWED)
        return SEND_REFUSED;
    return outcome == HTTP_LOCAL_FAULT ? SEND_POSTPONED : SEND_UNREACHABLE;
}
