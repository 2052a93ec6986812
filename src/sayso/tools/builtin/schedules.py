"""`start_schedule`, `stop_schedule` and `list_schedules`."""

from typing import Annotated, Protocol

from msgspec import Meta, Struct, structs

from sayso.config.schedule_settings import MAX_NAME_CHARS, MAX_PROMPT_CHARS, MAX_TIMING_CHARS, Target
from sayso.previews import SchedulePreview
from sayso.schedule_states import Outcome, PauseReason, ScheduleStatus
from sayso.tools.base import CallContext, Site, Tool, Traits
from sayso.tools.builtin.base import Arguments, BuiltIn, Nothing, Output, Result

Prompt = Annotated[str, Meta(max_length=MAX_PROMPT_CHARS, pattern=r"\S")]
ScheduleName = Annotated[str, Meta(max_length=MAX_NAME_CHARS)]
Timing = Annotated[str, Meta(max_length=MAX_TIMING_CHARS)]


class Wish(Arguments, frozen=True):
    prompt: Annotated[
        Prompt,
        Meta(
            description="What you are to do at each fire. It must make sense by itself, without the timing."
        ),
    ]
    cron: Annotated[Timing, Meta(description="Five fields, such as '0 9 * * MON-FRI', or @daily.")] | None = (
        None
    )
    at: Annotated[Timing, Meta(description="To run once, such as 2027-03-01T09:00.")] | None = None
    timezone: Annotated[Timing, Meta(description="An IANA name. Leave it out for the user's.")] | None = None
    name: ScheduleName | None = None
    target: Target = "this_thread"


class _Which(Arguments, frozen=True):
    schedule_id: Annotated[str, Meta(max_length=100, pattern=r"^[A-Za-z0-9_-]+$")]


class ListedSchedule(Struct, frozen=True, rename="camel"):
    id: str
    name: str
    prompt: str
    """Its beginning, if it is long."""
    cadence: str
    cron: str | None
    timezone: str
    target: Target
    status: ScheduleStatus
    pause_reason: PauseReason | None
    next_fires: tuple[str, ...]
    """With the offset of its zone."""
    last_outcome: Outcome | None


class SchedulesResult(Result, frozen=True, tag="schedules"):
    schedules: tuple[ListedSchedule, ...]
    now: str
    user_timezone: str


class Planner(Protocol):
    async def preview_start(self, site: Site, wish: Wish) -> SchedulePreview: ...

    async def start(self, site: Site, wish: Wish) -> SchedulesResult: ...

    async def preview_stop(self, site: Site, schedule_id: str) -> SchedulePreview: ...

    async def stop(self, site: Site, schedule_id: str) -> SchedulesResult: ...

    async def all(self, site: Site) -> SchedulesResult: ...


class _Planning:
    gives = SchedulesResult

    def __init__(self, planner: Planner) -> None:
        self._planner = planner


class StartSchedule(_Planning, BuiltIn[Wish]):
    name = "start_schedule"
    description = (
        "Have a prompt sent to you later: again and again with cron, or once with at. Each fire is a run for "
        "this user, in this thread or in a new one, whose calls are approved as usual. "
        "For a time such as 'in an hour', first get the current time from list_schedules."
    )
    takes = Wish
    traits = Traits(asks=True, needs_thread=True)

    async def preview(self, arguments: Wish, site: Site) -> SchedulePreview:
        return await self._planner.preview_start(site, _tidied(arguments))

    async def run(self, arguments: Wish, context: CallContext) -> Output:
        wish = _tidied(arguments)
        # The file's zone may have changed while the approval waited.
        if isinstance(context.approved, SchedulePreview) and not wish.timezone:
            wish = structs.replace(wish, timezone=context.approved.timezone)
        return Output(await self._planner.start(context.site, wish))


class StopSchedule(_Planning, BuiltIn[_Which]):
    name = "stop_schedule"
    description = "Pause one of the user's schedules. It is kept, and only the user can resume or delete it."
    takes = _Which
    traits = Traits(asks=True, needs_thread=True)

    async def locate(self, arguments: _Which, site: Site) -> str:
        return arguments.schedule_id

    async def preview(self, arguments: _Which, site: Site) -> SchedulePreview:
        return await self._planner.preview_stop(site, arguments.schedule_id)

    async def run(self, arguments: _Which, context: CallContext) -> Output:
        return Output(await self._planner.stop(context.site, arguments.schedule_id))


class ListSchedules(_Planning, BuiltIn[Nothing]):
    name = "list_schedules"
    description = (
        "The user's schedules with status, next fires and last outcome, and the user's current time."
    )
    takes = Nothing
    traits = Traits(changes_nothing=True, needs_thread=True)

    async def run(self, arguments: Nothing, context: CallContext) -> Output:
        return Output(await self._planner.all(context.site))


def schedule_tools(planner: Planner) -> list[Tool]:
    return [StartSchedule(planner), StopSchedule(planner), ListSchedules(planner)]


def _tidied(wish: Wish) -> Wish:
    """Models fill in what they mean to leave out with an empty string."""
    return structs.replace(wish, cron=wish.cron or None, at=wish.at or None)
