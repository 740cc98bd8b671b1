/* An AMQP 1.0 message, against Proton's encoder. */
#include "target.h"

#include "brokers/azure/message.h"

FUZZ_SEEDS(
    STR_INIT("\0\x53\x70\xc0\x07\x05\x41\x40\x40\x42\x52\x03"
             "\0\x53\x72\xc1\x1e\x02\xa3\x12x-opt-locked-until\x83\0\0\1\x8d\0\0\0\0"
             "\0\x53\x73\xc0\x04\x01\xa1\x01m"
             "\0\x53\x75\xa0\x01{\0\x53\x75\xb0\0\0\0\x01}"),
    STR_INIT("\0\x53\x74\xc1\x13\x06\xa1\x01k\x72\x3f\x80\0\0\xa1\x01l\x54\xff\xa1\x01m\x56\1"
             "\0\x53\x77\xa1\x02{}"));

bool fuzz_target(Arena *arena, Str input)
{
    BusMessage message = bus_message_read(arena, input);
    HOLDS(message.body.len <= input.len && is_text(bus_message_identity(arena, &message)));
    Micros locked_until = bus_message_locked_until(&message);
    HOLDS(locked_until > 0 || locked_until == TIME_NONE);

    StrMap attributes = bus_message_attributes(arena, &message);
    BusMessage again = bus_message_read(arena, bus_message_encode(arena, attributes, message.body));
    StrMap attributes_again = bus_message_attributes(arena, &again);
    HOLDS(str_eq(again.body, message.body) && attributes_again.count == attributes.count);
    for (size_t i = 0; i < attributes.count; i++) {
        StrPair pair = attributes.pairs[i];
        HOLDS(is_text(pair.key) && is_text(pair.value));
        HOLDS(str_eq(strmap_get(attributes_again, pair.key), pair.value));
    }
    return message.body.ptr != input.ptr;
}
