/* What a browser fetches before it has a credential. */
#include "api/handlers.h"

#include "api/pages.h"

void answer_portal(Call *call)
{
    http_respond(call->request, pages_reply(call->services->pages, PAGE_PORTAL));
}

void answer_console(Call *call)
{
    http_respond(call->request, pages_reply(call->services->pages, PAGE_CONSOLE));
}

void answer_asset(Call *call)
{
    http_respond(call->request, pages_reply_asset(call->request, path_param(&call->path, "file")));
}
