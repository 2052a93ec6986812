import pytest

from tests.support.hosted import PROVIDERS, FakeHosted


@pytest.fixture(scope="session")
async def shared_hosted():
    fake = await FakeHosted().start()
    yield fake
    await fake.stop()


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return PROVIDERS[request.param]


@pytest.fixture
def hosted(shared_hosted, provider):
    shared_hosted.reset(provider)
    yield shared_hosted
    assert shared_hosted.refusals == []
