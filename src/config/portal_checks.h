/* portal_checks.h: the rules for the portal's settings, which end up in a browser. */
#pragma once

#include "config/settings.h"

MUST_USE bool check_public_url(const Settings *settings, Error *err);
MUST_USE bool check_referer_url(const Settings *settings, Error *err);
MUST_USE bool check_refresh_url(const Settings *settings, Error *err);
MUST_USE bool check_favicon_url(const Settings *settings, Error *err);
MUST_USE bool check_logo(const Settings *settings, Error *err);
MUST_USE bool check_logo_dark(const Settings *settings, Error *err);
MUST_USE bool check_brand_color(const Settings *settings, Error *err);
MUST_USE bool check_frame_ancestors(const Settings *settings, Error *err);
