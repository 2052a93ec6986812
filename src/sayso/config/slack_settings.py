"""The key `slack`."""

import re
from functools import cached_property
from typing import Annotated

from pydantic import AfterValidator, Field

from sayso.conditions import Expression
from sayso.config.auth_settings import PrintableName, UserName
from sayso.config.fields import Condition, Section, Url, one_or_several, or_only


def _word(value: str) -> str:
    # A secret read from a file often ends in a newline, which is no part of it.
    if not re.fullmatch(r"[!-~]+", value := value.strip()):
        raise ValueError("must be printable ASCII without spaces, as Slack shows it")
    return value


def _member_id(value: str) -> str:
    if not re.fullmatch(r"[UW][A-Z0-9]+", value):
        raise ValueError("is not a member ID such as U024BE7LH. Copy it from the person's profile in Slack")
    return value


_Word = Annotated[str, AfterValidator(_word)]


class SlackUser(Section):
    user: UserName
    """The person's name everywhere else in Sayso."""
    roles: Annotated[list[PrintableName], Field(min_length=1)] | None = None
    """The person's roles. Default: those of their keys."""


class SlackSettings(Section):
    bot_token: _Word
    """The Slack app's token, with the scope `chat:write`."""
    signing_secret: _Word
    """The app's secret, which proves that a click came from Slack."""
    channel: PrintableName
    """Where approvals are posted."""
    users: Annotated[
        dict[Annotated[str, AfterValidator(_member_id)], Annotated[SlackUser, or_only("user", SlackUser)]],
        Field(min_length=1),
    ]
    """Who each Slack member ID is to Sayso, as a `user` alone or as a map."""
    tenant: PrintableName | None = None
    """Whose approvals the channel gets. Default: that of those users' keys in this file, else `default`."""
    when: Condition | None = None
    """A CEL condition for posting. Default: always."""
    api_url: Url = "https://slack.com/api/"
    """Where Slack's API is, for tests."""

    @cached_property
    def condition(self) -> Expression | None:
        return Expression(self.when, is_condition=True) if self.when else None

    @property
    def sensitive_values(self) -> list[tuple[str, str]]:
        """Each under a name that tells whether it is a secret."""
        return [("TOKEN", self.bot_token), ("SECRET", self.signing_secret), ("url", self.api_url)]


SlackChannels = Annotated[list[SlackSettings], one_or_several(SlackSettings)]
