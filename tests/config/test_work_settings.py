"""The keys for modes, goals and subagents."""

import pytest

from sayso.engine.toolbox import Toolbox
from sayso.errors import ConfigError
from sayso.tools.base import ToolSpec
from sayso.tools.input_schema import InputSchema


@pytest.fixture
def settings(tmp_path, load_file):
    def load(text):
        (path := tmp_path / "a.yaml").write_text(
            f"systemPrompt: Hi\nmodel: {{provider: ollama, name: m}}\n{text}"
        )
        return load_file(path, {}).settings

    return load


def test_an_empty_map_switches_a_capability_on(settings):
    assert settings("").capabilities == []
    assert settings("workspace: {}\naskUser: {}\nmodes: {}").capabilities == [
        "workspace",
        "checkpoints",
        "askUser",
        "modes",
    ]


def test_the_file_changes_only_the_keys_that_it_gives(settings):
    plan = settings("modes: {plan: {instructions: Think.}}").all_modes["plan"]
    assert (plan.instructions, plan.tools, plan.next) == ("Think.", ["@readOnly"], "chat")


def test_a_model_name_means_the_listed_one_or_else_the_main_provider(settings):
    loaded = settings(
        "models: [{provider: openai, name: big}]\ngoals: {judgeModel: big}\n"
        "subagents: {review: {model: small}}\nmodes: {plan: {model: deep}, chat: {model: big}}"
    )
    helpers = {key: (one.provider, one.name) for key, one in loaded.helper_models.items()}
    assert helpers == {"goals.judgeModel": ("openai", "big"), "subagents.review.model": ("ollama", "small")}
    assert [(one.provider, one.name) for one in loaded.models] == [("openai", "big"), ("ollama", "deep")]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("tasks:", "tasks: has no value. To switch it on with its defaults, write {}"),
        ("modes: {plan: {next: build}}", "plan.next is not a mode. The modes are chat, plan"),
        ("modes: {plan: {tool: [a]}}", "modes.plan.tool: unknown key. Did you mean tools?"),
        ("modes: {plan: {tools: ['@read']}}", "The only one is @readOnly"),
        ("modes: [plan]", "modes: must be a map"),
        ("subagents: {billing: {tools: [a]}}", "billing needs a description"),
        ("subagents: {'a b': {description: x}}", "must be a name of up to 40 letters"),
        ("goals: {maxIterations: 51}", "goals.maxIterations: must be less than or equal to 50"),
    ],
)
def test_a_mistake_is_named(settings, text, complaint):
    with pytest.raises(ConfigError) as raised:
        settings(text)
    assert complaint in str(raised.value)


def test_a_pattern_that_matches_nothing_is_a_warning(settings):
    loaded = settings("agent: {tools: [look*, refnud]}\nbackground: {tools: [lookup, export]}")
    warnings = Toolbox(loaded).warnings([ToolSpec("lookup", "", InputSchema("lookup", {}), "shop")])
    assert [one.split("'")[1] for one in warnings] == ["refnud", "export"]
