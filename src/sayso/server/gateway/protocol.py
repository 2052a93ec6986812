"""The gateway's answers to MCP requests, whatever the transport."""

from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel.server import NotificationOptions, Server
from mcp.server.subscriptions import ListenHandler
from mcp.shared.exceptions import MCPError
from mcp.shared.inbound import X_MCP_HEADER_KEY, validate_mcp_param_headers
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from sayso import __version__, jsontext
from sayso.engine.gateway import Gateway
from sayso.engine.run import Agent
from sayso.errors import StoreUnavailableError
from sayso.server.gateway.announcements import Announcements
from sayso.server.gateway.calls import Calls, SendProgress
from sayso.server.gateway.relay import Relay

RELAY = "sayso.relay"
Context = ServerRequestContext[Any, Any]

# The list depends on who asks, and may change at any time.
_NOT_CACHEABLE = {"ttlMs": 0, "cacheScope": "private"}


class GatewayServer(Server[Any]):
    def __init__(self, agent: Agent) -> None:
        super().__init__(
            "sayso",
            version=__version__,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_subscriptions_listen=self._listen,
            # The SDK never sees the arguments, so `_check_headers` compares them with the headers.
            get_tool_input_schema=lambda _: None,
        )
        # Its only member makes spans, and the gate makes its own.
        self.middleware.clear()
        self.add_notification_handler("notifications/initialized", types.NotificationParams, self._follow)
        self._catalog = agent.catalog
        self._gateway = Gateway(agent)
        self.announcements = Announcements()
        self._is_followed = False
        # What a result has from 2026-07-28 on, and an older upstream server does not write.
        self._modern_members: dict[str, Any] = {
            "resultType": "complete",
            "_meta": {types.SERVER_INFO_META_KEY: self.server_info_stamp},
        }
        self.calls = Calls(self._gateway)
        self.subscriptions = ListenHandler(self.announcements, max_buffered_events=16)
        agent.catalog.on_change.append(self.announcements.tools_changed)

    def get_capabilities(
        self, notification_options: NotificationOptions | None = None, *others: Any, **named: Any
    ) -> types.ServerCapabilities:
        """The SDK's session manager has no other way to be told of `listChanged`."""
        return types.ServerCapabilities(tools=types.ToolsCapability(list_changed=True))

    async def call(
        self, relay: Relay, request_id: object, name: str, report: SendProgress, *, is_modern: bool
    ) -> bytes:
        """The whole response to a tool call."""
        try:
            arguments = await relay.arguments()
            if is_modern:
                await self._check_headers(relay, name, arguments)
            result = await self.calls.make(relay, name, arguments, report)
        except jsontext.InvalidJsonError as error:
            raise MCPError(types.INVALID_PARAMS, f"Cannot read the arguments: {error}.") from None
        except StoreUnavailableError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None
        return await relay.hold_result(request_id, result, self._modern_members if is_modern else {})

    async def _list_tools(self, context: Context, _: object) -> types.ListToolsResult:
        relay = _relay_of(context)
        try:
            tools = await self._gateway.tools(relay.caller)
        except StoreUnavailableError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None
        result = f'{{"tools":[{",".join(tools)}]}}'
        members = self._modern_members | _NOT_CACHEABLE if _is_modern(context) else {}
        await relay.hold_result(context.request_id, result, members)
        return types.ListToolsResult(tools=[], _meta={relay.placeholder: True})

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        relay, report = _relay_of(context), context.session.report_progress
        await self.call(relay, context.request_id, params.name, report, is_modern=_is_modern(context))
        return types.CallToolResult(content=[], is_error=True, _meta={relay.placeholder: True})

    async def _check_headers(self, relay: Relay, name: str, arguments: dict[str, Any]) -> None:
        """A proxy may have routed or admitted the call by its `Mcp-Param-*` headers."""
        if relay.headers is None or (tool := (await self._catalog.current()).get(name)) is None:
            return
        schema = tool.spec.input_schema.document
        if X_MCP_HEADER_KEY in tool.spec.written and (
            rejection := validate_mcp_param_headers(schema, jsontext.with_floats(arguments), relay.headers)
        ):
            raise MCPError(rejection.code, rejection.message)

    async def _listen(
        self, context: Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        only_tools = types.SubscriptionFilter(tools_list_changed=params.notifications.tools_list_changed)
        return await self.subscriptions(context, params.model_copy(update={"notifications": only_tools}))

    async def _follow(self, context: Context, _: object) -> None:
        """On stdio. Over HTTP a client opens a stream of its own for this."""
        if _relay_of(context).headers is None and not self._is_followed:
            self._is_followed = True
            await self.announcements.follow(context.session.send_tool_list_changed)


def _is_modern(context: Context) -> bool:
    return context.protocol_version in MODERN_PROTOCOL_VERSIONS


def _relay_of(context: Context) -> Relay:
    request: Any = context.request
    relay: Relay = request if isinstance(request, Relay) else request.scope[RELAY]
    return relay
