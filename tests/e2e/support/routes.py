"""The server's own table of routes, read from its source, so that no test can miss a new one."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from support.client import BASE_PATH

SOURCE = Path(__file__).parents[3] / "src/api/routes.c"


@dataclass(frozen=True)
class Route:
    method: str
    path: str  # With parameters written as {tenant_id}.
    access: str  # PUBLIC, TENANT or ADMIN.

    def __str__(self):
        return f"{self.method} {self.path}"


def all_routes():
    """With their whole paths. The pages of the portal and the console are not in the table."""
    text = SOURCE.read_text().partition("\n};")[0]
    prefixes = {"STR_INIT": ""}
    for name, base, prefix in re.findall(r'#define (\w+)\(path\) (\w+)\("([^"]*)" path\)', text):
        prefixes[name] = prefixes[base] + prefix

    rows = re.findall(r'\{"([A-Z]+)",\s+(\w+)\("([^"]*)"\),\s+ACCESS_(\w+),', text)
    assert len(rows) == len(re.findall(r"\bACCESS_\w+,", text)), "a row could not be read"
    return [
        Route(method, re.sub(r":(\w+)", r"{\1}", prefixes[macro] + path), access)
        for method, macro, path, access in rows
    ]


def api_routes():
    """Those below BASE_PATH, without it."""
    below = [route for route in all_routes() if route.path.startswith(BASE_PATH)]
    return [replace(route, path=route.path.removeprefix(BASE_PATH)) for route in below]
