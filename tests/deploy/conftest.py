from pathlib import Path

import pytest

from tests.deploy.cluster import Namespace, running_cluster


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started


@pytest.fixture
def namespace(cluster):
    return cluster.new_restricted()


@pytest.fixture
def service_monitor_crd(cluster):
    """Removed afterwards, so that every other test shows that the chart needs no CRD."""
    manifest = Path(__file__).with_name("service-monitor-crd.yaml")
    cluster.kubectl("apply", "--filename", manifest)
    cluster.kubectl("wait", "--for", "condition=Established", "--filename", manifest)
    yield
    cluster.kubectl("delete", "--filename", manifest)


@pytest.fixture
def render(tmp_path):
    """Renders the chart with no cluster."""
    return Namespace(tmp_path).render
