/* What an AMQP 1.0 peer sends once it has greeted us. Proton must survive all that is let through.
 */
#include "target.h"

#include "brokers/azure/frames.h"

#include <proton/connection.h>
#include <proton/connection_driver.h>
#include <proton/delivery.h>
#include <proton/link.h>
#include <proton/session.h>
#include <proton/transport.h>

#define FRAME(size, descriptor) "\0\0\0" size "\2\0\0\0\0\x53" descriptor
#define LOGIN "AMQP\3\1\0\0" FRAME("\x0c", "\x40") "\x45" FRAME("\x0c", "\x44") "\x45"
#define OPEN "AMQP\0\1\0\0" FRAME("\x11", "\x10") "\xc0\x04\x01\xa1\x01p"
#define BEGIN FRAME("\x16", "\x11") "\xc0\x09\x04\x60\0\0\x43\x52\x64\x52\x64"
#define ATTACH_SENDER FRAME("\x13", "\x12") "\xc0\x06\x03\xa1\x01i\x43\x42"
#define ATTACH_RECEIVER FRAME("\x14", "\x12") "\xc0\x07\x03\xa1\x01o\x52\x01\x41"
#define FLOW FRAME("\x19", "\x13") "\xc0\x0c\x07\x43\x52\x64\x43\x52\x64\x52\x01\x43\x52\x05"
#define ACCEPT FRAME("\x16", "\x15") "\xc0\x09\x05\x41\x43\x43\x41\0\x53\x24\x45"
#define TRANSFER(more) FRAME("\x18", "\x14") "\xc0\x09\x06\x43\x43\xa0\x01t\x43\x42" more "{}"
#define DETACH FRAME("\x18", "\x16") "\xc0\x0b\x03\x43\x41\0\x53\x1d\xc0\x03\x01\xa3\0"

FUZZ_SEEDS(STR_INIT(OPEN BEGIN ATTACH_RECEIVER FLOW ACCEPT FRAME("\x0c", "\x17") "\x45"),
           STR_INIT(OPEN BEGIN ATTACH_SENDER TRANSFER("\x41") TRANSFER("\x42")
                        DETACH FRAME("\x0c", "\x18") "\x45"));

/* With a link in each direction, and a message waiting to go. */
static void open_links(pn_connection_t *connection)
{
    pn_connection_open(connection);
    pn_session_t *session = pn_session(connection);
    pn_session_open(session);
    pn_link_t *in = pn_receiver(session, "i"), *out = pn_sender(session, "o");
    pn_link_open(in);
    pn_link_flow(in, 10);
    pn_link_open(out);
    pn_delivery(out, pn_dtag("1", 1));
    pn_link_send(out, "{}", 2);
    pn_link_advance(out);
}

/* False once the connection is over, after which Proton is given no more. */
static bool give(pn_connection_driver_t *driver, Str bytes)
{
    if (bytes.len && pn_transport_push(driver->transport, bytes.ptr, bytes.len) <= 0)
        return false;
    for (pn_event_t *event; (event = pn_connection_driver_next_event(driver));)
        if (pn_event_type(event) == PN_CONNECTION_REMOTE_CLOSE ||
            pn_event_type(event) == PN_SESSION_REMOTE_CLOSE ||
            pn_event_type(event) == PN_TRANSPORT_ERROR)
            return false;
    pn_connection_driver_write_done(driver, pn_connection_driver_write_buffer(driver).size);
    return true;
}

bool fuzz_target(__attribute__((unused)) Arena *arena, Str input)
{
    BusFrames frames = {0};
    for (Str login = STR(LOGIN); login.len;)
        HOLDS(bus_frames_take(&frames, &login).kind > FRAME_REFUSED);

    pn_connection_driver_t driver;
    HOLDS(pn_connection_driver_init(&driver, NULL, NULL) == 0);
    open_links(driver.connection);
    for (Str bytes = {0}; give(&driver, bytes);) {
        Str before = input;
        BusFrame frame = bus_frames_take(&frames, &input);
        HOLDS(frame.bytes.len == before.len - input.len && frame.bytes.len <= BUS_MAX_FRAME_BYTES);
        if (frame.kind == FRAME_INCOMPLETE || frame.kind == FRAME_REFUSED)
            break;
        bytes = frame.bytes;
    }
    bool is_content = !pn_condition_is_set(pn_transport_condition(driver.transport));
    pn_connection_driver_destroy(&driver);
    return is_content && !input.len;
}
