"""Each test names the stores that it needs, so these run only in the default mode."""

from contextlib import closing

import pytest
from support.postgres import postgres_url
from support.server import Server
from support.tenant import unique


@pytest.fixture
def postgres_settings(shared_postgres):
    return {"POSTGRES_URL": postgres_url(shared_postgres.port), "DEPLOYMENT_ID": unique("imported")}


@pytest.fixture(params=["embedded", "postgres"])
def target(request, tmp_path):
    """An unstarted server on each kind of store."""
    is_shared = request.param == "postgres"
    settings = request.getfixturevalue("postgres_settings") if is_shared else None
    with closing(Server(tmp_path, settings)) as server:
        yield server
