/* azure_servicebus.c: delivers to a Service Bus queue or topic, over AMQP 1.0. */
#include "brokers/azure/message.h"
#include "brokers/azure/producer.h"
#include "destinations/metadata.h"
#include "destinations/rules.h"
#include "destinations/type.h"

#define CONNECTION_STRING "connection_string"

static const Field config_fields[] = {
    {
        .key = "name",
        .label = "Queue or topic",
        .description = "The name of the queue or topic that is to receive the events.",
        .required = true,
        .max_bytes = 260,
        .pattern = "^[a-zA-Z0-9]([a-zA-Z0-9._-]*[a-zA-Z0-9])?$",
    },
    {0},
};

static const Field credential_fields[] = {
    {
        .key = CONNECTION_STRING,
        .label = "Connection string",
        .description = "From a shared access policy that has the Send right.",
        .required = true,
        .sensitive = true,
        .max_bytes = BUS_MAX_CONNECTION_STRING,
    },
    {0},
};

static const TypeDescription description = {
    .folder = "azure_servicebus",
    .label = "Azure Service Bus",
    .description = "Send events to a Service Bus queue or topic.",
    .icon = ICON("M2 5V2.5h12V5M2 11v2.5h12V11M5 6h6v4H5zM5 6l3 2 3-2"),
    .instructions =
        "# Azure Service Bus\n\n"
        "1. In the Azure portal, open the queue or topic. It must not require sessions.\n"
        "2. Under **Shared access policies**, add a policy with only the **Send** right.\n"
        "3. Copy the policy's **Primary connection string** into the form.\n"
        "4. Enter the name of the queue or topic.\n\n"
        "Each message has the event's data as its body, and its metadata as application "
        "properties.\n",
};

typedef struct {
    Sender sender;
    Arena arena;
    const Destination *destination;
    const DestinationSettings *settings;
    BusAddress address;
    BusProducer *producer;
} BusSender;

typedef struct {
    BusSend send;
    Message *message;
} Sending;

static Str connection_string_of(StrMap credentials)
{
    return strmap_get(credentials, STR(CONNECTION_STRING));
}

/* An emulator is reached without TLS, which is for the operator to allow. */
static bool check_emulator(const TypeContext *context, const BusAddress *address, Error *err)
{
    if (route_is_secure(&address->route) || context->settings->allow_custom_endpoints)
        return true;
    return fail_rule(err, "credentials", CONNECTION_STRING, "forbidden");
}

/* As in Outpost, a string that cannot be read is taken. Each attempt then says what it lacks. */
static bool configure(const TypeContext *context, Revision *revision, Error *err)
{
    Str text = connection_string_of(revision->credentials);
    if (revision->before && str_eq(text, connection_string_of(revision->before->credentials)))
        return true;
    BusAddress address;
    Error problem = {0};
    if (!bus_address_parse(revision->arena, text, &address, &problem))
        return true;
    return check_emulator(context, &address, err) &&
           type_check_host(context, "credentials", CONNECTION_STRING, address.route.target.host,
                           err);
}

/* Outpost's own reading, which needs no more of the string than an Endpoint with a dot in it. */
static Str namespace_of(Str connection_string)
{
    while (connection_string.len) {
        Str part = str_cut(&connection_string, ';');
        if (!str_drop_prefix(&part, STR("Endpoint=")))
            continue;
        str_drop_prefix(&part, STR("sb://"));
        Str label = str_cut(&part, '.');
        if (label.len && part.ptr)
            return label;
    }
    return (Str){0};
}

static void view(Arena *arena, const Destination *destination, DestinationView *view)
{
    Str name = strmap_get(destination->config, STR("name"));
    Str namespace = namespace_of(connection_string_of(destination->credentials));
    view->target = namespace.len ? ARENA_CONCAT(arena, namespace, STR("/"), name) : name;
}

static SendStatus status_of(const BusFailure *failure)
{
    if (failure->outcome != HTTP_ANSWERED)
        return send_status_of_outcome(failure->outcome);
    if (failure->is_throttling)
        return SEND_THROTTLED;
    return failure->is_passing ? SEND_UNREACHABLE : SEND_REFUSED;
}

static void on_sent(Op *op)
{
    Sending *sending = CONTAINER_OF(op, Sending, send.op);
    Message *message = sending->message;
    const BusFailure *failure = &sending->send.failure;
    message->result = bus_failed(failure) ? send_result_failure(message->arena, status_of(failure),
                                                                str_from(failure->cause))
                                          : send_result_ok(STR("{}"));
    message->op.resume(&message->op);
}

static void send_message(Sender *sender, Message *message)
{
    BusSender *bus = CONTAINER_OF(sender, BusSender, sender);
    StrMap metadata = metadata_of(message, bus->destination, bus->settings);
    Sending *sending = ARENA_NEW(message->arena, Sending);
    sending->message = message;
    sending->send.op.resume = on_sent;
    sending->send.message = bus_message_encode(message->arena, metadata, message->event->data);
    sending->send.timeout = message->timeout;
    bus_producer_send(bus->producer, &sending->send);
}

static void close_sender(Sender *sender)
{
    BusSender *bus = CONTAINER_OF(sender, BusSender, sender);
    bus_producer_free(bus->producer);
    arena_release(&bus->arena);
    free(bus);
}

static bool open_sender(const TypeContext *context, const Outbound *outbound,
                        const Destination *destination, Sender **out, Error *err)
{
    BusSender *bus = NEW(BusSender);
    bus->sender = (Sender){send_message, close_sender};
    bus->destination = destination;
    bus->settings = context->settings;
    Str name = arena_copy(&bus->arena, strmap_get(destination->config, STR("name")));
    bus->producer = bus_producer_new(&outbound->dialer, &bus->address, name);

    Str text = connection_string_of(destination->credentials);
    if (!bus_address_parse(&bus->arena, text, &bus->address, err) ||
        !check_emulator(context, &bus->address, err)) {
        close_sender(&bus->sender);
        return false;
    }
    *out = &bus->sender;
    return true;
}

const DestinationType azure_servicebus_type = {
    .name = "azure_servicebus",
    .config_fields = config_fields,
    .credential_fields = credential_fields,
    .description = &description,
    .configure = configure,
    .view = view,
    .open = open_sender,
};
