import os
import shutil

import pytest
from hypothesis import settings

from toy_index import Index
from world import Cli, World

settings.register_profile("quick", derandomize=True, max_examples=150, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture
def index():
    server = Index()
    server.add_libraries()
    yield server
    server.close()


@pytest.fixture(scope="session")
def toy_locks(tmp_path_factory):
    server = Index()
    server.add_libraries()
    world = World(tmp_path_factory.mktemp("locks"), server)
    result = world("lock")
    server.close()
    assert result.code == 0, result
    return world.root / "stacks" / "locks"


@pytest.fixture
def world(tmp_path, index, toy_locks):
    """An empty toy catalog whose timeline has trl 1.0, 1.2 and 1.6."""
    world = World(tmp_path, index)
    shutil.copytree(toy_locks, world.root / "stacks" / "locks")
    return world


@pytest.fixture
def real(tmp_path):
    """The real catalog, with the user's own index and cache."""
    return Cli(tmp_path, dict(os.environ))
