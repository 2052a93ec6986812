"""The key `schedules`."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from sayso.config.auth_settings import PrintableName, UserName
from sayso.config.fields import AnyMap, Count, KeyProblemError, Name, PositiveCount, Seconds, Section
from sayso.config.work_settings import Identifier
from sayso.errors import RefusedError

if TYPE_CHECKING:
    from sayso.config.cadence import Cadence

MAX_PROMPT_CHARS = 16_000
MAX_NAME_CHARS = 80
MAX_TIMING_CHARS = 200
Target = Literal["this_thread", "new_thread"]
_Timing = Annotated[Name, Field(max_length=MAX_TIMING_CHARS)]


def _zone(name: str) -> str:
    from sayso.config.cadence import zone_named

    try:
        return zone_named(name)
    except RefusedError as error:
        raise ValueError(str(error).rstrip(".")) from None


_Zone = Annotated[_Timing, AfterValidator(_zone)]


class RunAs(Section):
    user: UserName = "admin"
    """The user who owns the job."""
    tenant: PrintableName = "default"
    """That user's tenant."""


class JobSettings(Section):
    prompt: Annotated[Name, Field(max_length=MAX_PROMPT_CHARS)]
    """What the agent is sent at each fire."""
    name: Annotated[Name, Field(max_length=MAX_NAME_CHARS)] | None = None
    """The job's name, which is also the title of its threads. Default: its key."""
    cron: _Timing | None = None
    """When it repeats, in five fields or as `@daily` and the like, in place of `at`."""
    at: _Timing | None = None
    """When it runs once, such as `2027-03-01T09:00`, in place of `cron`."""
    timezone: _Zone | None = None
    """The IANA time zone of those times. Default: `schedules.timezone`."""
    target: Target = "new_thread"
    """Whether all fires share one thread, or each has a new one."""
    run_as: RunAs = Field(default_factory=RunAs)
    """As whom its runs act."""
    context: AnyMap = Field(default_factory=dict)
    """Its runs' context, for the prompt and for tools."""

    def cadence(self, timezone: str, min_interval: float) -> "Cadence":
        from sayso.config.cadence import cadence_of

        return cadence_of(self.cron, self.at, self.timezone or timezone, min_interval)

    @model_validator(mode="after")
    def _check_timing(self) -> Self:
        try:
            self.cadence("UTC", 0)
        except RefusedError as error:
            raise KeyProblemError("at" if self.at else "cron", str(error).rstrip(".")) from None
        return self


class ScheduleSettings(Section):
    timezone: _Zone = "UTC"
    """The IANA time zone of a schedule that gives none."""
    min_interval: Seconds = 60
    """The shortest time that a cron expression may have between two fires."""
    max_per_user: Annotated[Count, Field(le=1000)] = 50
    """The most active and paused schedules of one user, without those of this file."""
    history: Annotated[PositiveCount, Field(le=10_000)] = 100
    """How many fires are kept for each schedule."""
    jobs: dict[Identifier, JobSettings] = Field(default_factory=dict)
    """Schedules that this file defines, by key."""

    @model_validator(mode="after")
    def _check_intervals(self) -> Self:
        for key, job in self.jobs.items():
            try:
                job.cadence(self.timezone, self.min_interval)
            except RefusedError as error:
                raise KeyProblemError("jobs", f"{key}: {str(error).rstrip('.')}") from None
        return self
