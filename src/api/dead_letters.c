/* The messages from the publish queue that did not become events. */
#include "api/handlers.h"

#include "api/audit.h"
#include "api/paging.h"
#include "api/views.h"

static const ListKind letter_list = {"dead_letter", "created_at", .default_limit = 100,
                                     .max_limit = 1000};

static Str named_id(Call *call)
{
    return path_param(&call->path, "dead_letter_id");
}

bool list_dead_letters(Call *call, Error *err)
{
    Page page;
    DeadLetterPage found;
    if (!page_open(call, &letter_list, &page, err) ||
        !dead_letters_list(call->services->store, &page.request, call->arena, &found, err))
        return false;

    for (size_t i = 0; i < found.count && page_has_room(&page); i++) {
        const DeadLetter *letter = &found.letters[i];
        Arena scratch = {0};
        page_add(&page, (Position){letter->created_at, letter->id, 0},
                 view_dead_letter(&scratch, letter));
        arena_release(&scratch);
    }
    return call_reply(call, 200, page_finish(&page, found.more));
}

bool get_dead_letter(Call *call, Error *err)
{
    DeadLetter letter;
    return dead_letters_load(call->services->store, named_id(call), call->arena, &letter, err) &&
           call_reply(call, 200, view_dead_letter(call->arena, &letter));
}

bool delete_dead_letter(Call *call, Error *err)
{
    if (!dead_letters_delete(call->services->store, named_id(call), err))
        return false;
    audit(call, "dead letter deleted", LOG_STR("id", named_id(call)));
    return call_reply_success(call, 200);
}

/* The letter carries an id for its event, so a second replay is seen to be a duplicate. */
bool replay_dead_letter(Call *call, Error *err)
{
    Store *store = call->services->store;
    DeadLetter letter;
    if (!dead_letters_load(store, named_id(call), call->arena, &letter, err))
        return false;

    PublishResult result;
    PublishRequest request = {.json = letter.body, .default_id = letter.event_id};
    if (!publish_and_wait(call->services->publisher, call->request->loop, call->arena, request,
                          &result, err))
        return false;
    if (!dead_letters_delete(store, letter.id, err) && err->kind != ERR_NOT_FOUND)
        return false;
    audit(call, "dead letter replayed", LOG_STR("id", letter.id), LOG_STR("event_id", result.id));
    return call_reply(call, 202, view_publish_result(call->arena, &result));
}
