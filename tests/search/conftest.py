import os

import pytest

from tests.search import search_servers

# These tests need the servers that `make test-search` installs.
collect_ignore_glob = [] if "QUERYSIM_SEARCH" in os.environ else ["test_*.py"]


@pytest.fixture(scope="session")
def opensearch():
    with search_servers.opensearch() as server:
        yield server


@pytest.fixture(scope="session")
def solr():
    with search_servers.solr() as server:
        yield server
