"""The fixtures. pytest finds them by itself once the package is installed."""

from collections.abc import Iterator

import pytest

from . import Cluster


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "minidfs(*options): options of `minidfs start` for the minidfs_cluster fixture")


@pytest.fixture
def minidfs_cluster(request: pytest.FixtureRequest) -> Iterator[Cluster]:
    """An empty cluster for this test alone. `@pytest.mark.minidfs("--workers", "2")` gives it options."""
    marker = request.node.get_closest_marker("minidfs")
    with Cluster(*(marker.args if marker else ())) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def minidfs_shared_cluster() -> Iterator[Cluster]:
    """One cluster for all the tests that ask for it."""
    with Cluster() as cluster:
        yield cluster
