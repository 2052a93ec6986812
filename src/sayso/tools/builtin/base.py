"""A built-in as a typed function: its schemas come from the structs that it takes and gives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

import msgspec

from sayso import jsontext
from sayso.json_schema import map_subschemas
from sayso.messages import File, ToolResult
from sayso.previews import Preview
from sayso.tools.base import CallContext, Scrutiny, Site, ToolError, ToolSpec, Traits
from sayso.tools.input_schema import InputSchema


class Arguments(msgspec.Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    """A `ValueError` from `__post_init__` reaches the model as `invalid_arguments`."""


class Nothing(Arguments, frozen=True):
    pass


class Result(msgspec.Struct, frozen=True, rename="camel", tag_field="kind"):
    """Clients get it as a `tool_result`'s `data`, and pick its view by `kind`."""


@dataclass(frozen=True, slots=True)
class Output:
    result: Result
    text: str | None = None
    """What the model reads. By default that is the result, as JSON."""
    files: tuple[File, ...] = ()
    error_code: str | None = None
    """Makes it an error that still has a result to show."""

    def as_tool_result(self) -> ToolResult:
        fields = msgspec.to_builtins(self.result)
        del fields["kind"]
        return ToolResult(
            "error" if self.error_code else "succeeded",
            jsontext.dumps(fields) if self.text is None else self.text,
            files=self.files,
            code=self.error_code,
            structured=jsontext.encode(self.result),
        )

    def as_released(self) -> ToolResult:
        """For a result that is recorded without a tool having run, so that it never passes the executor."""
        return msgspec.structs.replace(
            self.as_tool_result(), structured=None, data=msgspec.to_builtins(self.result)
        )


A = TypeVar("A", bound=Arguments)


class BuiltIn(ABC, Generic[A]):
    name: ClassVar[str]
    description: str
    takes: type[A]
    gives: ClassVar[Any]
    """A `Result`, or a union of them."""
    traits: Traits

    @abstractmethod
    async def run(self, arguments: A, context: CallContext) -> Output:
        """It checks its preconditions itself: `preview` runs only before an approval, maybe long before."""

    async def locate(self, arguments: A, site: Site) -> str | None:
        """The call's resource."""
        return None

    def scrutinise(self, arguments: A, resource: str | None) -> Scrutiny:
        """The resource is None where there is no workspace to look into, as in `sayso policy explain`."""
        return Scrutiny(msgspec.to_builtins(arguments))

    async def preview(self, arguments: A, site: Site) -> Preview | None:
        return None

    @cached_property
    def spec(self) -> ToolSpec:
        return ToolSpec(
            self.name,
            self.description,
            InputSchema(self.name, self.input_schema()),
            read_only=self.traits.changes_nothing,
            output_schema=jsontext.dumps(msgspec.json.schema(self.gives)),
            examiner=self,
        )

    def input_schema(self) -> dict[str, Any]:
        """Without references, which small models trip over."""
        schema = msgspec.json.schema(self.takes)

        def inline(node: dict[str, Any]) -> dict[str, Any]:
            name = node.pop("$ref", "").rpartition("/")[2]
            target = map_subschemas(schema["$defs"][name], inline) if name else {}
            # A class's name and docstring are written for programmers.
            return {key: value for key, value in target.items() if key not in ("title", "description")} | node

        return inline({"$ref": schema["$ref"]})

    async def resource_of(self, arguments: dict[str, Any], site: Site) -> str | None:
        return await self.locate(self._parse(arguments), site)

    def scrutiny_of(self, arguments: dict[str, Any], resource: str | None) -> Scrutiny:
        try:
            return self.scrutinise(self._parse(arguments), resource)
        except ToolError:
            return Scrutiny(arguments, unreliable=tuple(arguments))

    async def preview_of(self, arguments: dict[str, Any], site: Site) -> Preview | None:
        return await self.preview(self._parse(arguments), site)

    async def call(self, arguments: dict[str, Any], context: CallContext) -> ToolResult:
        try:
            return (await self.run(self._parse(arguments), context)).as_tool_result()
        except ToolError as error:
            return error.result

    def _parse(self, arguments: dict[str, Any]) -> A:
        try:
            # The schema has passed them, and it takes 7.0 for a whole number.
            return msgspec.convert(jsontext.with_floats(arguments), self.takes, strict=False)
        except msgspec.ValidationError as error:
            raise ToolError(
                "invalid_arguments", f"{error}. Correct the arguments and call it again."
            ) from None
