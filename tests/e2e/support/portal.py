"""Getting into a tenant's portal, and finding things as its visitor would."""


def portal_link(tenant, **query):
    return tenant.api.get(f"{tenant.path}/portal", **query).expect(200)["redirect_url"]


def open_portal(page, tenant, path=""):
    origin, token = portal_link(tenant).split("?")
    page.goto(f"{origin}{path}{'&' if '?' in path else '?'}{token}")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def link(within, name):
    return within.get_by_role("link", name=name)
