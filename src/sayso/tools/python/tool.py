"""A Python function, as a tool."""

import asyncio
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from sayso import jsontext
from sayso.config.http_settings import TOOL_NAME
from sayso.config.python_settings import PythonToolOptions
from sayso.errors import ConfigError
from sayso.messages import Progress, ToolResult
from sayso.telemetry.logs import log
from sayso.tools import as_mcp
from sayso.tools.base import PYTHON, CallContext, NoReplyError, ToolSpec
from sayso.tools.binding import bound
from sayso.tools.input_schema import InputSchema
from sayso.tools.python.context import ToolContext, ToolRefusal
from sayso.tools.python.signature import Signature, UnusableError
from sayso.tools.python.threads import Threads


class PythonTool:
    def __init__(self, function: Callable[..., Any], options: PythonToolOptions, threads: Threads) -> None:
        self._function = function
        self._threads = threads
        named = function.func if isinstance(function, partial) else function
        name = options.name or str(getattr(named, "__name__", ""))
        try:
            self._signature = Signature(function)
            if not TOOL_NAME.fullmatch(name):
                raise UnusableError("needs a name of up to 64 ASCII letters, digits, - and _. Give it `name`")
        except UnusableError as error:
            raise ConfigError(f"the Python tool {name or type(function).__name__} {error}.") from None
        description = options.description or inspect.getdoc(named) or ""
        takes, gives = self._signature.input_schema, self._signature.output_schema
        spec = ToolSpec(
            name=name,
            description=description,
            input_schema=InputSchema(name, takes),
            server=PYTHON,
            original_name=name,
            read_only=options.read_only,
            output_schema=None if gives is None else jsontext.dumps(gives),
            output_validation=options.output_validation,
            written=as_mcp.definition(name, description, takes, gives, read_only=options.read_only),
            screen=lambda arguments, _: self._signature.values_of(arguments),
        )
        self.spec = bound(spec, options.bind, name)

    async def call(self, arguments: dict[str, Any], context: CallContext) -> ToolResult:
        given = self._signature.bind(arguments, _shown(context))
        try:
            value = await self._run(partial(self._function, *given.args, **given.kwargs))
        except ToolRefusal as refusal:
            return ToolResult("error", jsontext.mend_text(str(refusal)) or "The tool refused.")
        # `sys.exit` must not end the server, nor the function's own cancelled task pass for ours.
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from error
            return self._failure(error)
        if isinstance(value, str) and self.spec.output_schema is None:
            return ToolResult("succeeded", jsontext.mend_text(value))
        return await asyncio.to_thread(self._result_of, value)

    async def _run(self, call: Callable[[], Any]) -> Any:
        value = call() if inspect.iscoroutinefunction(self._function) else await self._threads.run(call)
        return await value if inspect.isawaitable(value) else value

    def _failure(self, error: BaseException) -> ToolResult:
        """Its message may hold what neither the model nor the user should read, so only the log has it."""
        log.error("Python tool raised", tool=self.spec.name, err=error)
        cause = f"it raised {type(error).__name__}"
        if not self.spec.read_only:
            raise NoReplyError(cause)
        return ToolResult("error", f"The tool failed: {cause}. The server's log has more.")

    def _result_of(self, value: Any) -> ToolResult:
        if value is None and self.spec.output_schema is None:
            return ToolResult("succeeded", "Done.")
        try:
            structured = self._signature.json_of(value)
        except Exception as error:
            # Not an error: that would tell the model, and any `once` rule, that nothing was done.
            log.error("Python tool's result cannot be written as JSON", tool=self.spec.name, err=error)
            note = f"The tool did run, but its result, a {type(value).__name__}, cannot be written as JSON."
            return ToolResult("succeeded", note, structured=jsontext.encode(note))
        return as_mcp.success(structured.decode(), structured)


def _shown(call: CallContext) -> ToolContext:
    loop, principal = asyncio.get_running_loop(), call.principal

    def report(done: float, total: float | None, message: str | None) -> None:
        progress = Progress(done, total, message and jsontext.mend_text(message))
        with suppress(RuntimeError):  # The function has outlived the server.
            loop.call_soon_threadsafe(call.report_progress, progress)

    return ToolContext(
        user=principal.user,
        tenant=principal.tenant,
        source=principal.source,
        run_id=principal.run_id,
        thread_id=call.site.thread_id,
        context=jsontext.loads(jsontext.encode(dict(principal.context))),
        approved_by=principal.approved_by,
        idempotency_key=call.idempotency_key,
        _report=report,
    )
