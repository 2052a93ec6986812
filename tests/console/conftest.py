import pytest

from tests.support.api import key, key_of
from tests.support.browser import Tab, chromium, find_chromium, signed_in
from tests.support.needs import ROOT, unavailable
from tests.support.rogue import Rogue, tool
from tests.support.server import gated

PEOPLE = [
    key("uma", "user"),
    key("abe", "approver"),
    key("fay", "finance"),
    key("fin", "finance"),
    key("bot", "mcp"),
    key("ada", "admin"),
]
TWO_FROM_FINANCE = {
    "name": "large refunds",
    "tool": "refund",
    "when": "has(args.cents) && args.cents > 50000",
    "action": "ask",
    "approvers": ["role:finance"],
    "quorum": 2,
}
RULES = [
    TWO_FROM_FINANCE,
    {"tool": "refund", "action": "ask", "resource": "args.order"},
    {"name": "no debts", "tool": "refund", "when": "has(args.cents) && args.cents < 0", "action": "deny"},
    {"tool": "void", "action": "ask", "expiresIn": "3s"},
]
DEPLOY = {
    "type": "object",
    "properties": {
        "token": {"type": "string", "format": "password"},
        "pin": {"type": "string", "writeOnly": True},
        "region": {"enum": ["eu", "us"]},
        "label": {"anyOf": [{"type": "string"}, {"type": "null"}]},
        "force": {"type": "boolean", "default": False},
    },
}


@pytest.fixture(scope="session")
async def browser():
    if not find_chromium():
        unavailable("needs Chromium on PATH, or its path in CHROMIUM")
    async with chromium(is_for_tests=True) as browser:
        yield browser


@pytest.fixture(scope="session")
def console_package():
    if not (ROOT / "console" / "node_modules").exists():
        unavailable("needs Node and the console's packages; `make test` installs them where npm exists")
    return ROOT / "console"


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    """A server whose tool `deploy` takes any arguments, and logs them as they were written."""
    return Rogue(tmp_path_factory.mktemp("ops"), tools=[tool("deploy", DEPLOY), "act"])


@pytest.fixture(scope="module")
def desk_config(shared_shop, ops):
    return {
        "mcpTools": [shared_shop.config(), ops.config(name="ops")],
        "safety": gated("deploy", rules=RULES),
        "auth": {"keys": PEOPLE},
        "models": ["small"],
        "gateway": {"wait": "60s"},
    }


@pytest.fixture(scope="module")
async def shared_desk(start_shared, desk_config):
    return await start_shared(**desk_config)


@pytest.fixture
async def desk(shared_desk, model, shop, ops):
    """The module's server, with nothing left waiting from an earlier test."""
    ops.forget()
    yield shared_desk
    admin = shared_desk.client(key_of("ada"))
    for thread in await admin.items("/threads"):
        await admin.send("DELETE", f"/threads/{thread['id']}")
    for approval in await admin.items("/approvals?status=pending"):
        await admin.post(f"/approvals/{approval['id']}/revoke")
    for call in await admin.items("/calls?status=outcome_unknown"):
        await admin.post(f"/calls/{call['id']}/resolve", outcome="happened")


@pytest.fixture(scope="module")
async def workshop(start_shared, tmp_path_factory):
    """A server with a workspace, whose commands need no sandbox."""
    root = tmp_path_factory.mktemp("workshop")
    return await start_shared(
        workspace={"root": str(root), "sandbox": "none"},
        safety={"toolOutput": {"triggerChars": 2000}},
        auth={"keys": PEOPLE},
    )


@pytest.fixture
async def visit(browser):
    """Opens a tab as somebody. The test fails if a page throws, or breaks its CSP."""
    contexts, tabs = [], []

    async def open_tab(server, user="uma", path="/", beside=None, url=None, **options):
        url = url or server.url
        # Without a GPU, one turning spinner takes a fifth of a core.
        options.setdefault("reduced_motion", "reduce")
        if not beside:
            contexts.append(await signed_in(browser, url, user and key_of(user), **options))
        tabs.append(await Tab.open(beside.page.context if beside else contexts[-1], url))
        return await tabs[-1].go(path)

    yield open_tab
    for context in contexts:
        await context.close()
    assert [fault for tab in tabs for fault in tab.faults] == []
