import pytest

from fitcontext import Client
from tests.support.server import running_server


@pytest.fixture(scope="session")
def server():
    with running_server() as started:
        yield started


@pytest.fixture(scope="session")
def remote(server):
    with Client(server.target) as client:
        yield client


@pytest.fixture(scope="session")
def client():
    with Client() as local:
        yield local
