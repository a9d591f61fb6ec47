import pytest

from aristotle.app.server.app import create_app
from tests.app.server.running import serving


@pytest.fixture(scope="session")
def client():
    return create_app().test_client()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """With the shipped platforms and the usual limits."""
    with serving(tmp_path_factory.mktemp("server")) as running:
        yield running
