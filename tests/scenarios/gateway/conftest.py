import pytest

from tests.support.server import Server, write_config


@pytest.fixture(scope="module")
def start_gateway(start_shared, tmp_path_factory):
    """Starts servers from a file that has no model and no system prompt."""

    async def start(env=None, **config):
        folder = tmp_path_factory.mktemp("gateway")
        write_config(folder, config)
        return await start_shared.serve(Server(folder, env))

    return start
