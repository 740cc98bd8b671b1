#include "destinations/template/functions.h"
#include "destinations/template/print.h"

/* Each level of a template can double the work of the one within it. */
#define BASE_ALLOWANCE KIB(64)
#define ALLOWANCE_PER_FIELD_BYTE 16

typedef struct {
    Arena *arena;
    const Value *fields;
    Str item; /* Of the innermost range. */
    StrList parts;
    size_t spent, longest_field;
    Error *err;
} Renderer;

static bool evaluate(Renderer *renderer, const Expr *expr, Value *value);
static bool render_nodes(Renderer *renderer, const Template *nodes);

static bool evaluate_call(Renderer *renderer, const Expr *expr, Value *value)
{
    const Function *function = expr->function;
    Value args[MAX_ARGUMENTS];
    Call call = {.arena = renderer->arena, .args = args, .err = renderer->err};
    for (bool decided = false; !decided && call.count < expr->arg_count; call.count++) {
        if (!evaluate(renderer, &expr->args[call.count], &args[call.count]))
            return false;
        decided = function->is_decided_by && function->is_decided_by(args[call.count]);
    }
    bool ok = function->run(&call);
    *value = call.result;
    return ok;
}

/* A call gives at most a few times what it was given, so this bounds memory as well as time. */
static bool pay_for(Renderer *renderer, const Expr *expr, const Value *value)
{
    size_t length = value->type == VALUE_TEXT ? value->text.len : 0;
    if (expr->kind == EXPR_FIELD)
        renderer->longest_field = MAX(renderer->longest_field, length);
    renderer->spent += 1 + length;
    return renderer->spent <= BASE_ALLOWANCE + ALLOWANCE_PER_FIELD_BYTE * renderer->longest_field ||
           fail(renderer->err, ERR_INVALID,
                "the template makes too much text: over %zu bytes and %d times its longest field",
                BASE_ALLOWANCE, ALLOWANCE_PER_FIELD_BYTE);
}

static bool evaluate(Renderer *renderer, const Expr *expr, Value *value)
{
    if (expr->kind == EXPR_CALL)
        return evaluate_call(renderer, expr, value) && pay_for(renderer, expr, value);
    if (expr->kind == EXPR_FIELD)
        *value = renderer->fields[expr->field];
    else
        *value = expr->kind == EXPR_ITEM ? TEXT_VALUE(renderer->item) : expr->literal;
    return pay_for(renderer, expr, value);
}

static bool render_each(Renderer *renderer, const Template *body, StrList list)
{
    Str outer = renderer->item;
    for (size_t i = 0; i < list.count; i++) {
        renderer->item = list.items[i];
        if (!render_nodes(renderer, body))
            return false;
    }
    renderer->item = outer;
    return true;
}

static bool render_node(Renderer *renderer, const Node *node)
{
    Value value;
    if (!evaluate(renderer, &node->expr, &value))
        return false;
    if (node->kind == NODE_PRINT) {
        ARENA_APPEND(renderer->arena, renderer->parts.items, renderer->parts.count,
                     print_value(renderer->arena, value));
        return true;
    }
    if (!value_is_true(value))
        return render_nodes(renderer, &node->otherwise);
    return node->kind == NODE_IF ? render_nodes(renderer, &node->body)
                                 : render_each(renderer, &node->body, value.list);
}

static bool render_nodes(Renderer *renderer, const Template *nodes)
{
    for (size_t i = 0; i < nodes->count; i++)
        if (!render_node(renderer, &nodes->nodes[i]))
            return false;
    return true;
}

bool template_render_parts(const Template *template, Arena *arena, const Value *values,
                           StrList *parts, Error *err)
{
    Renderer renderer = {.arena = arena, .fields = values, .err = err};
    bool ok = render_nodes(&renderer, template);
    *parts = renderer.parts;
    return ok;
}

bool template_render(const Template *template, Arena *arena, const Value *values, Str *text,
                     Error *err)
{
    /* Most headers are one action, which needs no list of parts. */
    if (template->count == 1 && template->nodes->kind == NODE_PRINT) {
        Renderer renderer = {.arena = arena, .fields = values, .err = err};
        Value value;
        if (!evaluate(&renderer, &template->nodes->expr, &value))
            return false;
        *text = print_value(arena, value);
        return true;
    }

    StrList parts;
    if (!template_render_parts(template, arena, values, &parts, err))
        return false;
    *text = arena_join(arena, parts.items, parts.count);
    return true;
}
