import os

import pytest
from hypothesis import settings

from world import Cli, World

settings.register_profile("quick", derandomize=True, max_examples=150, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def toy_locks(tmp_path_factory):
    with World(tmp_path_factory.mktemp("locks")) as world:
        assert world("lock").code == 0
    return world.root / "stacks" / "locks"


@pytest.fixture
def world(tmp_path, toy_locks):
    """An empty toy catalog whose timeline has trl 1.0, 1.2 and 1.6."""
    with World(tmp_path, toy_locks) as world:
        yield world


@pytest.fixture(scope="module")
def shared_world(tmp_path_factory, toy_locks):
    with World(tmp_path_factory.mktemp("shared"), toy_locks) as world:
        yield world


@pytest.fixture
def real(tmp_path):
    """The real catalog, with the user's own index and cache."""
    return Cli(tmp_path, dict(os.environ))
