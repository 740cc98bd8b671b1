import pytest

from limits.memory import cap_memory


@pytest.fixture
def server(request, unstarted_server):
    """The test's own, under the cap."""
    marker = request.node.get_closest_marker("own_server")
    unstarted_server.start(**(marker.kwargs if marker else {}))
    cap_memory(unstarted_server)
    return unstarted_server
