/* The API's description. Its source is the YAML in openapi/, which the build embeds. */
#include "api/handlers.h"

#include "api/reply.h"
#include "base/json.h"
#include "base/json_writer.h"

#include <pthread.h>
#include <yaml.h>

static const unsigned char source[] = {
#include "openapi_source.inc"
};

static Arena lasting_arena;
static Str lasting_json;

static void add_node(JsonOut out, const char *key, yaml_document_t *document, int index);

static const char *text_of(const yaml_node_t *scalar)
{
    return (const char *)scalar->data.scalar.value;
}

/* One that has no quotes is a number, a boolean or null if JSON would take it for one. */
static void add_scalar(JsonOut out, const char *key, const yaml_node_t *scalar)
{
    Str text = str_from(text_of(scalar));
    Json *value;
    Error err = {0};
    if (scalar->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
        json_parse(out.arena, text, &value, &err))
        json_add_raw(out, key, text);
    else
        json_add_str(out, key, text);
}

static void add_members(JsonOut object, yaml_document_t *document, const yaml_node_t *mapping)
{
    for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
         pair < mapping->data.mapping.pairs.top; pair++)
        add_node(object, text_of(yaml_document_get_node(document, pair->key)), document,
                 pair->value);
}

static void add_items(JsonOut array, yaml_document_t *document, const yaml_node_t *sequence)
{
    for (const yaml_node_item_t *item = sequence->data.sequence.items.start;
         item < sequence->data.sequence.items.top; item++)
        add_node(array, NULL, document, *item);
}

static void add_node(JsonOut out, const char *key, yaml_document_t *document, int index)
{
    const yaml_node_t *node = yaml_document_get_node(document, index);
    if (node->type == YAML_MAPPING_NODE)
        add_members(json_add_object(out, key), document, node);
    else if (node->type == YAML_SEQUENCE_NODE)
        add_items(json_add_array(out, key), document, node);
    else
        add_scalar(out, key, node);
}

static void convert_source(void)
{
    yaml_parser_t parser;
    yaml_document_t document;
    if (!yaml_parser_initialize(&parser))
        panic("out of memory");
    yaml_parser_set_input_string(&parser, source, sizeof source);
    if (!yaml_parser_load(&parser, &document))
        panic("the OpenAPI document is not YAML");

    Arena scratch = {0};
    JsonOut root = json_new_object(&scratch);
    add_members(root, &document, yaml_document_get_root_node(&document));
    lasting_json = arena_copy(&lasting_arena, json_write(root));
    arena_release(&scratch);
    yaml_document_delete(&document);
    yaml_parser_delete(&parser);
}

void answer_openapi(Call *call)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, convert_source);
    http_respond(call->request, reply_json(200, lasting_json));
}
