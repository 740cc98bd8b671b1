"""The server's own table of routes, read from its source, so that no test can miss a new one."""

import re
from dataclasses import dataclass
from pathlib import Path

from support.client import BASE_PATH

SOURCE = Path(__file__).parents[3] / "src/api/routes.c"


@dataclass(frozen=True)
class Route:
    method: str
    path: str  # Below BASE_PATH, with parameters written as {tenant_id}.
    access: str  # PUBLIC, TENANT or ADMIN.

    def __str__(self):
        return f"{self.method} {self.path}"


def api_routes():
    text = SOURCE.read_text()
    prefixes = {"STR_INIT": ""}
    for name, base, prefix in re.findall(r'#define (\w+)\(path\) (\w+)\("([^"]*)" path\)', text):
        prefixes[name] = prefixes[base] + prefix

    rows = re.findall(r'\{"([A-Z]+)",\s+(\w+)\("([^"]*)"\),\s+ACCESS_(\w+),', text)
    assert len(rows) == len(re.findall(r"\bACCESS_\w+,", text)), "a row could not be read"
    found = [(method, prefixes[macro] + path, access) for method, macro, path, access in rows]
    return [
        Route(method, re.sub(r":(\w+)", r"{\1}", path.removeprefix(BASE_PATH)), access)
        for method, path, access in found
        if path.startswith(BASE_PATH)
    ]
