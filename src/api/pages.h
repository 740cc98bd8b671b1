/* pages.h: the HTML that starts the portal and the console, and the files that it loads.
 * Threads: read-only once made, so any thread may share it. */
#pragma once

#include "config/settings.h"
#include "net/server/http_server.h"

typedef struct Pages Pages;

typedef enum { PAGE_PORTAL, PAGE_CONSOLE, PAGE_COUNT } PageKind;

Pages *pages_new(const Settings *settings);
void pages_free(Pages *pages);

/* The path of PORTAL_PUBLIC_URL, with no slash at its end. Usually empty. */
Str pages_prefix(const Pages *pages);

HttpReply pages_reply(const Pages *pages, PageKind kind);
/* `file` is as a page names it, such as portal-0123abcd.js. */
HttpReply pages_reply_asset(const HttpRequest *request, Str file);
