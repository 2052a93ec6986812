"""The YAML file: what it may say, and what its author is told when it is wrong."""

import pytest

from sayso import jsontext
from sayso.config.environment import load_dotenv, read_environment
from sayso.config.yaml12 import InvalidYamlError, parse_yaml
from sayso.errors import ConfigError
from sayso.providers.registry import base_url_of

MODEL = "model: {provider: ollama, name: m}\n"
MINIMAL = f"systemPrompt: Hi\n{MODEL}"


def rule(fields):
    return f"safety: {{approval: {{rules: [{{tool: refund, {fields}}}]}}}}"


@pytest.fixture
def load(tmp_path, monkeypatch, load_file):
    monkeypatch.chdir(tmp_path)

    def load(content, **environ):
        path = (tmp_path / "a.yaml").relative_to(tmp_path)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_file(path, environ)

    return load


@pytest.fixture
def complaint(load):
    def complaint(content, **environ):
        with pytest.raises(ConfigError) as raised:
            load(content, **environ)
        return str(raised.value)

    return complaint


def test_defaults(load):
    settings = load(MINIMAL + "evals: {dir: x}\noutput: {structured: false}").settings

    safety = settings.safety
    assert (settings.agent.max_steps, settings.mcp_tools, safety.approval.mode) == (10, [], "none")
    assert (safety.compaction.trigger_tokens, safety.compaction.keep_recent_messages) == (100_000, 6)
    assert safety.tool_output.model_dump() == {"trigger_chars": 16_000, "head_chars": 500, "tail_chars": 500}
    assert (safety.approval.expires_in, safety.tool_timeout) == (86_400, 300)


def test_the_syntax_is_yaml_1_2_core():
    text = "a: [no, on, off, 2026-01-01, 100_000, 08:30, 1e5, 010, 0x1F, ~, 'null', !!str 1]"
    text += "\nb: &x {c: 1}\n<<: *x\n1.10: k"

    assert parse_yaml(text).root == {
        "a": ["no", "on", "off", "2026-01-01", "100_000", "08:30", 100000.0, 10, 31, None, "null", "1"],
        "b": {"c": 1},
        "<<": {"c": 1},
        "1.10": "k",
    }


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30)
)
TOWER = "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 100))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (BOMB, "expands"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 100}]", "expands"),
        (TOWER, "nests"),
        ("[" * 100_000, "nests"),
        ("- " * 100_000, "nests"),
        ("a: &a [*a]", "no finished anchor"),
        ("a:\n  shop: 1\n  other: 2\n  shop: 3", "line 4: the key shop is already on line 2"),
        ("a: !!python/object/apply:os.getcwd []", "tag"),
        ("a: 1\n---\nb: 2", "second document"),
        ("a:\n\tb: 1", "line 2, column 1: a tab cannot indent"),
        ("a: {{x}}", "put it in quotes"),
        ("a: 1\nb: \x01", "line 2"),
    ],
    ids=lambda value: value[:20],
)
def test_yaml_that_is_broken_or_without_bound_is_refused(text, cause):
    with pytest.raises(InvalidYamlError, match=cause):
        parse_yaml(text)


@pytest.mark.parametrize(
    ("extra", "problem"),
    [
        ("agnet: {}", "a.yaml:3: agnet: unknown key. Did you mean agent?"),
        ("system_prompt: x", "Did you mean systemPrompt?"),
        ("safety: {approval: {mod: all}}", "safety.approval.mod: unknown key. Did you mean mode?"),
        ("safety: {approval: {mode: off}}", "safety.approval.mode: must be 'none', 'all' or 'selected'"),
        ("safety: {approval: {expiresIn: 5}}", "safety.approval.expiresIn: must be a duration"),
        ("safety:", "safety: has no value"),
        ("agent: {maxSteps: '10'}", "agent.maxSteps: must be a whole number"),
        ("agent: {maxSteps: true}", "agent.maxSteps: must be a whole number"),
        ("agent: {maxSteps: 1.5}", "agent.maxSteps: must be a whole number"),
        ("agent: {maxSteps: 0}", "agent.maxSteps: must be greater than 0"),
        ("models: [a, b, a]", "models: needs a name of its own for each model, and 'a' is not"),
        ("files: {maxBytes: 0}", "files.maxBytes: must be greater than 0"),
        ("safety: {toolOutput: {headChars: -1}}", "headChars: must be greater than or equal to 0"),
        ("safety: {toolOutput: {triggerTokens: 4000}}", "Use triggerChars: 16000"),
        ("output: {}", "output.structured: is required"),
        ("output: {structured: 'false'}", "output.structured: must be true or false"),
        ("output: {structured: true}", "output.schema: is required"),
        ("output: {structured: false, schema: {}}", "output.schema: is an unknown key"),
        (rule("action: aks"), "safety.approval.rules[0].action: must be 'allow', 'ask' or 'deny'"),
        (rule("action: ask, when: 'args.amount >'"), "rules[0].when: is not valid CEL"),
        (rule("action: ask, when: 'arg.amount > 1'"), "undeclared reference to 'arg"),
        (rule("action: ask, when: user"), "rules[0].when: must be true or false"),
        (rule("action: ask, approvers: [finance]"), "approvers[0]: must be role:NAME or user:NAME"),
        (rule("action: ask, approvers: []"), "approvers: must not be empty"),
        (rule("action: ask, approvers: ['user:a'], quorum: 2"), "quorum: can never be reached"),
        (rule("action: allow, quorum: 2"), "quorum: has no effect unless action is ask"),
        (
            rule("action: ask, when: args.n > 5, examples: {match: [{n: 6}, {n: 5}]}"),
            "example 2 under match does not",
        ),
        (rule("action: ask, when: args.n > 5, examples: {noMatch: [{m: 5}]}"), "noMatch cannot be evaluated"),
        ("auth: {keys: [{key: short, user: a}]}", "auth.keys[0].key: must be at least 8"),
        ("auth: {keys: [{key: long-enough, user: anonymous}]}", "auth.keys[0].user: must not be anonymous"),
        ("auth: {keys: [{key: long-enough, user: a}, {key: long-enough, user: b}]}", "same key twice"),
        ("auth: {oidc: {issuer: 'https://a', audience: b, algorithms: [HS256]}}", "algorithms[0]: must be"),
        (
            "notifications: [{events: [run_failed], webhook: 'https://a'}]",
            "notifications[0].secret: is required",
        ),
        ("evals: {}", "evals.dir: is required"),
        ("acs: {agentId: x}", "acs: an outside policy service is not supported"),
        ("tools: []", "mcpTools"),
        ("mcpTools: [{name: a, command: b}]", "mcpTools[0]: needs transport"),
        ("mcpTools: [{name: a, transport: [x]}]", "mcpTools[0]: needs transport"),
        ("mcpTools: [{name: a, transport: stdio, command: b, url: x}]", "mcpTools[0].url: unknown key"),
        ("mcpTools: [{name: a, transport: stdio, comand: b}]", "comand: unknown key. Did you mean command?"),
        (
            "mcpTools: [{name: a, transport: stdio, command: b, args: [on, 1.10]}]",
            "args[1]: must be a string",
        ),
        (
            "mcpTools: [{name: a, transport: stdio, command: b, env: {PORT: 8080}}]",
            "env.PORT: must be a string",
        ),
        ("mcpTools: [{name: a, transport: http, url: /mcp}]", "mcpTools[0].url: must be an absolute"),
        (
            'mcpTools: [{name: a, transport: http, url: "http://h", headers: {A: "x\\ny"}}]',
            "headers.A: must be",
        ),
    ],
)
def test_a_wrong_key_is_named_with_its_fix(complaint, extra, problem):
    message = complaint(MINIMAL + extra)

    assert message.startswith("config failed validation:\n")
    assert problem in message


def test_every_problem_is_listed_in_file_order_and_no_value_is_quoted(complaint):
    message = complaint(
        "systemPrompt: ''\nmodel:\n  provider: gpt\n  apiKey: hunter2\n  temperature: 2.1\n  topP: -1"
    )

    places = [line.split(": ")[:2] for line in message.splitlines()[1:]]
    assert [(place.strip(), key) for place, key in places] == [
        ("a.yaml:1", "systemPrompt"),
        *(
            (f"a.yaml:{line}", f"model.{key}")
            for line, key in enumerate(["provider", "apiKey", "temperature", "topP"], 3)
        ),
    ]
    assert "hunter2" not in message and "OPENAI_API_KEY" in message


@pytest.mark.parametrize(
    ("content", "start"),
    [
        (
            "",
            "config failed validation:\n  a.yaml:1: model: is required\n  a.yaml:1: systemPrompt: is",
        ),
        ("- a", "config failed validation:\n  a.yaml:1: the file: must be a map"),
        (
            "systemPrompt: x\nmodel: {provider: openai}",
            "config failed validation:\n  a.yaml:2: model.name: is required",
        ),
        (
            "systemPrompt: x\nmodel: {provider: azure, name: d}",
            "config failed validation:\n  a.yaml:2: model.baseUrl",
        ),
        (
            "systemPrompt: x\nmodel: {provider: auto, baseUrl: 'http://a'}",
            "config failed validation:\n  a.yaml:2: model.baseUrl",
        ),
        (
            MINIMAL + "output: {structured: true, schema: {type: nope}}",
            "output.schema is not a valid JSON Schema: ",
        ),
        (
            MINIMAL + "output: {structured: true, schema: {$ref: 'http://127.0.0.1:1/s'}}",
            "output.schema is not a valid",
        ),
        (
            MODEL + "systemPrompt: '{{#if x}}'",
            "systemPrompt is not a valid Handlebars template: Unclosed block",
        ),
        (
            MODEL + "systemPrompt: '{{#if x}}{{upper x}}{{/if}}'",
            "systemPrompt is not a valid Handlebars template: ",
        ),
        ("#" * 3_000_000, "could not read config at a.yaml: it is larger than 2 MiB"),
    ],
    ids=lambda value: value[-25:],
)
def test_each_stage_of_loading_has_its_own_opening(complaint, content, start):
    assert complaint(content).startswith(start)


def test_expansion_is_one_pass_over_values(load):
    text = "systemPrompt: ${A} $${A} $A ${A:-x} $$ [${EMPTY}] # ${UNSET}\npromptVars: {'${A}': ['${A}']}\n"

    settings = load(text + MODEL, A="${B}", EMPTY="").settings

    assert settings.system_prompt == "${B} ${A} $A ${A:-x} $$ []"
    assert settings.prompt_vars == {"${A}": ["${B}"]}


@pytest.mark.parametrize("value", ["a: b #c", "*x", "q\"\\d'", "p${HOME}", "007", "one\ntwo: 2", "false"])
def test_a_variable_arrives_unchanged(load, value):
    server = "mcpTools:\n- name: a\n  transport: stdio\n  command: b\n  env:\n    T: ${T}"

    assert load(MINIMAL + server, T=value).settings.mcp_tools[0].env == {"T": value}


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("promptVars: MAP", lambda one: one.prompt_vars),
        (
            "models: [{provider: local, name: n, providerOptions: MAP}]",
            lambda one: one.models[0].provider_options,
        ),
        (
            "images: {baseUrl: 'http://a', model: a, providerOptions: MAP}",
            lambda one: one.images.provider_options,
        ),
        (
            "voice: {tts: {baseUrl: 'http://a', model: a, providerOptions: MAP}}",
            lambda one: one.voice.tts.provider_options,
        ),
        ("output: {structured: true, schema: MAP}", lambda one: one.output.json_schema),
        (
            "httpTools: [{name: a, description: a, url: 'http://a', inputSchema: MAP}]",
            lambda one: one.http_tools[0].input_schema,
        ),
        (
            "triggers: [{name: a, secret: long-enough, runAs: {user: a}, input: a, context: MAP}]",
            lambda one: one.triggers[0].context,
        ),
        (
            "schedules: {jobs: {a: {prompt: a, cron: '@daily', context: MAP}}}",
            lambda one: one.schedules.jobs["a"].context,
        ),
    ],
)
def test_a_variable_in_a_map_of_any_shape_can_be_sent_as_json(load, text, read):
    settings = load(MINIMAL + text.replace("MAP", "{a: [{b: '${A}'}]}"), A="7").settings

    assert jsontext.dumps(read(settings)) == '{"a":[{"b":"7"}]}'


def test_unset_variables_are_listed_once_each_with_their_key(complaint):
    message = complaint(MINIMAL + "promptVars:\n  x: ${A}${B}${A}\nagent:\n  maxSteps: ${N}")

    assert message.startswith("config references unset environment variable(s): A, B, N\n")
    assert "a.yaml:6: agent.maxSteps needs N" in message


def test_one_variable_alone_may_fill_a_number_but_never_a_boolean(load, complaint):
    steps = MINIMAL + "agent:\n  maxSteps: ${N}"

    assert load(steps, N="8").settings.agent.max_steps == 8
    assert load(MINIMAL + "agent: {maxSteps: 10.0}").settings.agent.max_steps == 10
    assert "agent.maxSteps: must be a whole number, without quotes (its value comes from N)" in complaint(
        steps, N="abc"
    )
    assert "agent.maxSteps" in complaint(steps + "0", N="8")
    assert "must be true or false" in complaint(MINIMAL + "output:\n  structured: ${S}", S="false")


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(load, encoding, line_end):
    text = f"systemPrompt: |\n  Café\n  €5\n{MODEL}".replace("\n", line_end)

    assert load(text.encode(encoding)).settings.system_prompt == "Café\n€5\n"


def test_built_in_prompt_variables_and_their_hiding(load):
    now, today, cwd = (
        load(MODEL + "systemPrompt: '{{now}} {{today}} {{cwd}}'\npromptVars: {cwd: mine}")
        .render_prompt()
        .split()
    )

    assert (len(now), now[-1], now[:10], cwd) == (24, "Z", today, "mine")


@pytest.mark.parametrize(
    ("model", "environ", "url"),
    [
        ("provider: ollama", {}, "http://localhost:11434/v1"),
        ("provider: ollama", {"OLLAMA_BASE_URL": "http://a/v1/"}, "http://a/v1"),
        ("provider: ollama, baseUrl: 'http://b'", {"OLLAMA_BASE_URL": "http://a"}, "http://b"),
        ("provider: openai-compatible", {}, "https://api.openai.com/v1"),
        ("provider: openai", {"OPENAI_BASE_URL": "http://a"}, "http://a"),
        (
            "provider: anthropic",
            {"ANTHROPIC_BASE_URL": "https://api.anthropic.com"},
            "https://api.anthropic.com/v1",
        ),
        ("provider: google", {}, "https://generativelanguage.googleapis.com/v1beta"),
    ],
)
def test_the_base_url_is_the_files_then_the_variables_then_the_default(load, model, environ, url):
    assert base_url_of(load(f"systemPrompt: x\nmodel: {{name: m, {model}}}").settings.model, environ) == url


@pytest.mark.parametrize("value", ["", "0", "-5", "soon", "inf", "NaN"])
def test_a_number_in_the_environment_that_makes_no_sense_means_the_default(value):
    timings = (
        "MCP_DISCOVERY_TIMEOUT_MS",
        "READINESS_PROBE_TIMEOUT_MS",
        "READINESS_PROBE_CACHE_MS",
        "SHUTDOWN_TIMEOUT_MS",
    )
    read = read_environment(
        dict.fromkeys(("MAX_REQUEST_BODY_BYTES", "READINESS_DEEP_PROBE", *timings), value)
    )

    assert (read.max_body_bytes, read.always_probe) == (10_485_760, False)
    assert (read.discovery_timeout, read.probe_timeout, read.probe_cache, read.shutdown_timeout) == (
        30,
        5,
        10,
        10,
    )


@pytest.mark.parametrize(
    ("value", "is_on"), [("", False), ("0", False), ("false", False), ("1", True), ("no", True)]
)
def test_otel_enabled(value, is_on):
    assert (read_environment({"OTEL_ENABLED": value}).tracing is not None) == is_on


def test_the_traces_protocol_wins_and_is_checked():
    environ = {"OTEL_ENABLED": "1", "OTEL_EXPORTER_OTLP_PROTOCOL": "carrier pigeon"}

    assert (
        read_environment(environ | {"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "grpc"}).tracing.protocol == "grpc"
    )
    with pytest.raises(ConfigError, match="OTEL_EXPORTER_OTLP_PROTOCOL is 'carrier pigeon'"):
        read_environment(environ)


def test_dotenv_expands_nothing_and_names_a_broken_line(tmp_path):
    environ = {"A": "real"}
    (tmp_path / ".env").write_text("A=file\nexport B='p${A}' # note\n")
    load_dotenv(tmp_path / "a.yaml", environ)
    assert environ == {"A": "real", "B": "p${A}"}

    (tmp_path / ".env").write_text("A=1\n\nB='open\n")
    with pytest.raises(ConfigError, match=r"\.env:3: "):
        load_dotenv(tmp_path / "a.yaml", environ)
