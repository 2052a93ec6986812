import pytest

from tests.support.api import key, key_of
from tests.support.bistro import Bistro
from tests.support.front_ends import Agent, Chat
from tests.support.server import gated

RULES = [
    {"tool": "void", "when": "args.order == 1", "action": "ask", "approvers": ["role:lead"]},
    {"tool": "void", "when": "args.order == 2", "action": "ask", "quorum": 2, "selfApproval": True},
    {"tool": "void", "when": "args.order == 3", "action": "deny", "reason": "Never."},
    {"tool": "void", "when": "args.order == 4", "action": "ask", "expiresIn": "2s"},
    {"tool": "void", "when": "args.order == 5", "action": "ask", "background": True},
]
KEYS = [
    *(key("ann", "user"), key("bob", "user"), key("lea", "approver", "lead"), key("cus", "customer")),
    key("zed", "user", tenant="other") | {"user": "ann"},
]


@pytest.fixture(scope="module")
async def sayso(start_shared, shared_shop, tmp_path_factory, forks):
    bistro = Bistro(tmp_path_factory.mktemp("bistro"), forks, "stdio", "session")
    return await start_shared(
        systemPrompt="Be brief.{{#if request.tone}} Be {{request.tone}}.{{/if}}",
        mcpTools=[shared_shop.config(), bistro.config(name="bistro", prefix="bistro_")],
        safety=gated("refund", rules=RULES),
        auth={"keys": KEYS},
        askUser={},
        modes={},
        subagents={"clerk": {"description": "Refunds.", "tools": ["refund", "lookup"]}},
        server={"heartbeat": "200ms", "corsOrigins": ["https://app.example"]},
        env={"MAX_REQUEST_BODY_BYTES": 200_000},
    )


@pytest.fixture
def user(sayso):
    return lambda name: sayso.client(key_of(name))


@pytest.fixture
def open_chat(node, user, model, shop):
    return lambda name="ann", **options: Chat.open(node, user(name), **options)


@pytest.fixture
def open_agent(node, user, model, shop):
    return lambda name="ann", **options: Agent.open(node, user(name), **options)
