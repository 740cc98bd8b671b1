#include "brokers/azure/link.h"

#include "base/id.h"

/* Proton takes any amount. Past this, messages wait with their owner, where they can time out. */
#define MAX_UNWRITTEN_BYTES MIB(1)
/* One is usual. A frame of a few bytes can answer every message in flight, and Proton copies it to
 * each, so a peer that could repeat it would keep the loop from all its other work. */
#define ANSWERS_PER_MESSAGE 4

void bus_link_open(BusLink *link, pn_session_t *session, BusLinkOptions options)
{
    Arena arena = {0};
    const char *name = id_generate(&arena, ID_UUIDV4, (Str){0}).ptr;
    bool receives = options.max_message_bytes > 0;
    pn_link_t *proton = must(receives ? pn_receiver(session, name) : pn_sender(session, name));
    pn_terminus_set_address(pn_link_source(proton), receives ? options.node.ptr : name);
    pn_terminus_set_address(pn_link_target(proton), receives ? name : options.node.ptr);
    arena_release(&arena);

    /* A receiver that let messages come settled would have them deleted as they were sent. */
    pn_link_set_snd_settle_mode(proton, PN_SND_UNSETTLED);
    pn_link_set_rcv_settle_mode(proton, options.awaits_settlement ? PN_RCV_SECOND : PN_RCV_FIRST);
    pn_link_set_context(proton, link);
    pn_link_open(proton);
    *link = (BusLink){
        .proton = proton,
        .handlers = options.handlers,
        .max_message_bytes = options.max_message_bytes,
    };
}

/* Proton's link is freed once the peer has closed its end too. */
void bus_link_close(BusLink *link)
{
    if (!link->proton)
        return;
    pn_link_set_context(link->proton, NULL);
    pn_link_close(link->proton);
    bus_link_forget(link);
}

void bus_link_forget(BusLink *link)
{
    buf_free(&link->arriving);
    link->proton = NULL;
}

bool bus_link_can_send(const BusLink *link)
{
    return link->proton && pn_link_credit(link->proton) > 0 &&
           pn_session_outgoing_bytes(pn_link_session(link->proton)) < MAX_UNWRITTEN_BYTES;
}

pn_delivery_t *bus_link_send(BusLink *link, Str message)
{
    link->last_tag++;
    pn_delivery_tag_t tag = pn_dtag((const char *)&link->last_tag, sizeof link->last_tag);
    pn_delivery_t *delivery = must(pn_delivery(link->proton, tag));
    pn_link_send(link->proton, message.ptr, message.len);
    pn_link_advance(link->proton);
    size_t unsettled = (size_t)pn_link_unsettled(link->proton);
    link->answers_left =
        MIN(link->answers_left + ANSWERS_PER_MESSAGE, ANSWERS_PER_MESSAGE * unsettled);
    return delivery;
}

void bus_link_grant(BusLink *link, size_t credit)
{
    link->granted += credit;
    pn_link_flow(link->proton, (int)credit);
}

/* Frame by frame: Proton reuses its deliveries, and each keeps the most room that it ever had. */
static void take_arrived(BusLink *link, size_t size)
{
    buf_reserve(&link->arriving, size);
    pn_link_recv(link->proton, link->arriving.ptr + link->arriving.len, size);
    link->arriving.len += size;
}

static void on_transfer(BusLink *link, pn_delivery_t *delivery, BusFailure *failure)
{
    if (link->granted == 0) {
        *failure = bus_failure(HTTP_PROTOCOL_ERROR, "the server sent a message unasked");
        return;
    }
    if (pn_delivery_aborted(delivery)) {
        buf_free(&link->arriving);
        pn_delivery_settle(delivery);
        pn_link_flow(link->proton, 1);
        return;
    }
    take_arrived(link, pn_delivery_pending(delivery));
    if (link->arriving.len > link->max_message_bytes) {
        *failure = bus_failure(HTTP_PROTOCOL_ERROR, "the server sent a message of over %zu bytes",
                               link->max_message_bytes);
    } else if (!pn_delivery_partial(delivery)) {
        pn_link_advance(link->proton);
        link->granted--;
        link->handlers->received(link, delivery, buf_str(&link->arriving));
        buf_free(&link->arriving);
    }
}

static void on_delivery(BusLink *link, pn_delivery_t *delivery, BusFailure *failure)
{
    if (pn_delivery_readable(delivery))
        on_transfer(link, delivery, failure);
    else if (pn_link_is_sender(link->proton) && link->answers_left-- == 0)
        *failure = bus_failure(HTTP_PROTOCOL_ERROR, "the server answered a message over and over");
    else if (link->handlers->answered)
        link->handlers->answered(link, delivery);
}

/* A refusal is an attach with no terminus, and then a detach that says why. */
static void on_attach(BusLink *link)
{
    pn_link_t *proton = link->proton;
    pn_terminus_t *far_end =
        pn_link_is_sender(proton) ? pn_link_remote_target(proton) : pn_link_remote_source(proton);
    if (pn_terminus_get_type(far_end) != PN_UNSPECIFIED && link->handlers->attached)
        link->handlers->attached(link);
}

static void on_detach(BusLink *link, BusFailure *failure)
{
    pn_link_t *proton = link->proton;
    BusFailure why = bus_failure_of_condition("closed the link", pn_link_remote_condition(proton));
    if (!link->handlers->detached) {
        *failure = why;
        return;
    }
    bus_link_close(link);
    pn_link_free(proton);
    link->handlers->detached(link, &why);
}

void bus_link_dispatch(pn_event_t *event, BusFailure *failure)
{
    pn_link_t *proton = pn_event_link(event);
    BusLink *link = pn_link_get_context(proton);
    switch (pn_event_type(event)) {
    case PN_LINK_REMOTE_OPEN:
        if (link)
            on_attach(link);
        else if (pn_link_state(proton) & PN_LOCAL_UNINIT)
            *failure = bus_failure(HTTP_PROTOCOL_ERROR, "the server attached a link unasked");
        break;
    case PN_LINK_FLOW:
        if (link && link->handlers->credit_changed)
            link->handlers->credit_changed(link);
        break;
    case PN_DELIVERY:
        if (link)
            on_delivery(link, pn_event_delivery(event), failure);
        break;
    case PN_LINK_REMOTE_CLOSE:
    case PN_LINK_REMOTE_DETACH:
        if (link)
            on_detach(link, failure);
        else
            pn_link_free(proton);
        break;
    default:
        break;
    }
}
