import asyncio
import gc
from importlib.util import find_spec

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from sayso import conditions  # noqa: E402
from tests.support import databases  # noqa: E402
from tests.support.embeddings import FakeEmbeddings  # noqa: E402
from tests.support.forks import LIBRARIES, POSTGRES_LIBRARIES, fork_server  # noqa: E402
from tests.support.front_ends import running_node  # noqa: E402
from tests.support.media import FakeMedia  # noqa: E402
from tests.support.model import FakeModel  # noqa: E402
from tests.support.needs import unavailable  # noqa: E402
from tests.support.remembering import takes_notes  # noqa: E402
from tests.support.rogue import Rogue  # noqa: E402
from tests.support.server import (  # noqa: E402
    Server,
    agent_config,
    clean_environment,
    gated,
    starting_from,
    write_config,
)
from tests.support.shop import Shop  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
if not find_spec("cel_expr_python"):
    conditions._environment = lambda _: unavailable(
        "needs cel-expr-python, which has no build for this Python"
    )


def pytest_addoption(parser):
    parser.addoption(
        "--database", choices=["sqlite", "postgresql"], default="sqlite", help="what servers store in"
    )


def pytest_ignore_collect(collection_path, config):
    """Of the rest, some need no store, and the others reach it through the same routes as the scenarios."""
    parts = collection_path.relative_to(config.rootpath).parts
    is_elsewhere = len(parts) > 1 and parts[1] not in ("store", "scenarios")
    return True if is_elsewhere and config.getoption("database") == "postgresql" else None


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported lives to the end, so the garbage collector need never look at it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(config, items):
    other = "sqlite_only" if config.getoption("database") == "postgresql" else "postgresql_only"
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker(other)])
    items[:] = [item for item in items if not item.get_closest_marker(other)]


@pytest.fixture(scope="session", autouse=True)
def forks(request):
    more = POSTGRES_LIBRARIES if request.config.getoption("database") == "postgresql" else ()
    with fork_server((*LIBRARIES, *more), clean_environment()) as server, starting_from(server):
        yield server


@pytest.fixture(scope="session", autouse=True)
def postgres(request):
    """None, unless the tests run on it."""
    if request.config.getoption("database") == "sqlite":
        yield None
        return
    from tests.support.postgres import running_postgres

    with running_postgres() as postgres, databases.everything_on(postgres):
        yield postgres


@pytest.fixture
def real_exec():
    """For tests of starting, of process trees, and of what must survive a new hash seed. Forks share one."""
    with starting_from(None):
        yield


@pytest.fixture(scope="session")
async def shared_model():
    async with FakeModel() as model:
        yield model


@pytest.fixture
def model(shared_model):
    shared_model.reset()
    yield shared_model
    assert shared_model.refusals == []


@pytest.fixture(scope="module")
async def scribe():
    """A model for `memory.model`."""
    async with FakeModel() as scribe:
        scribe.default = takes_notes
        yield scribe


@pytest.fixture(scope="module")
async def endpoint():
    """For `embeddings`."""
    async with FakeEmbeddings() as endpoint:
        yield endpoint


@pytest.fixture(scope="module")
async def shared_media():
    async with FakeMedia() as media:
        yield media


@pytest.fixture
def media(shared_media):
    shared_media.reset()
    return shared_media


@pytest.fixture(scope="session")
async def node():
    async with running_node() as running:
        yield running


@pytest.fixture(scope="session")
def shared_shop(tmp_path_factory, forks):
    return Shop(tmp_path_factory.mktemp("shop"), forks)


@pytest.fixture
def shop(shared_shop, request):
    shared_shop.reset()
    return Shop(shared_shop.path.parent) if "real_exec" in request.fixturenames else shared_shop


class Starter:
    """Starts servers on the fake model, each from the given changes to a minimal config."""

    def __init__(self, folders, model):
        self._folders, self._model, self._servers = folders, model, []

    async def __call__(self, env=None, **changes):
        folder = self._folders.mktemp("agent")
        write_config(folder, agent_config(self._model, **changes))
        databases.prefill(folder, (server := Server(folder, env)).database_path)
        return await self.serve(server)

    async def serve(self, server, **options):
        self._servers.append(server)
        return await server.start(**options)

    async def stop_all(self):
        await asyncio.gather(*(server.stop() for server in self._servers))
        databases.drop(server.folder for server in self._servers)


@pytest.fixture
async def start(tmp_path_factory, model):
    yield (starter := Starter(tmp_path_factory, model))
    await starter.stop_all()


@pytest.fixture(scope="module")
async def start_shared(tmp_path_factory, shared_model):
    """Like `start`, for a server that the tests of a module share."""
    yield (starter := Starter(tmp_path_factory, shared_model))
    await starter.stop_all()


@pytest.fixture(scope="session")
async def sayso(tmp_path_factory, shared_model, shared_shop):
    """The usual server: the shop's tools, with `refund` and `void` gated. Tests must not stop it."""
    starter = Starter(tmp_path_factory, shared_model)
    yield await starter(mcpTools=[shared_shop.config()], safety=gated("refund", "void"))
    await starter.stop_all()


@pytest.fixture
async def rogue(tmp_path):
    """Makes misbehaving MCP servers."""
    made = []

    async def make(*arguments, **plan):
        made.append(Rogue(tmp_path, *arguments, **plan))
        return await made[-1].start()

    yield make
    for one in made:
        await one.stop()
