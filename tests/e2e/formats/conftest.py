"""Each test names the kind of store that it needs, so these run only in the default mode."""

import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from support.shims import Clock

from formats.archive import Embedded, OnPostgres, Site


@pytest.fixture
def receiver():
    with closing(Site()) as site:
        yield site


@pytest.fixture
def clock(tmp_path):
    return Clock(tmp_path)


@pytest.fixture
def new_store(request, kind, tmp_path, receiver, clock):
    """An empty store, with its server unstarted. Close one before making the next."""

    def make():
        directory = Path(tempfile.mkdtemp(dir=tmp_path))
        if kind == Embedded.kind:
            store = Embedded(directory)
        else:
            store = OnPostgres(directory, request.getfixturevalue("shared_postgres"))
        store.server.settings |= receiver.settings | clock.settings
        return closing(store)

    return make
