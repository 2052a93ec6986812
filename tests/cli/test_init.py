"""`sayso init` and `sayso schema`."""

import asyncio
import json
import stat
import tempfile
from pathlib import Path

import jsonschema_rs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.cli.init import client_file, texts
from sayso.cli.init.servers import import_servers
from sayso.cli.init.variables import Variables
from sayso.config.environment import load_dotenv
from sayso.config.expansion import Expansion
from sayso.config.template import Template
from sayso.config.yaml12 import parse_yaml
from sayso.errors import SaysoError
from tests.support.cast import until_listed
from tests.support.example import without_models
from tests.support.gateway import HttpPeer, text_of
from tests.support.server import Server, run_sayso

AWKWARD = "p'a\"s\\s ${HOME} $${x} #é\u2028\r\n\tend "
DESKTOP = "claude_desktop_config.json"


def imported(folder, written, name="mcp.json"):
    """Does in this process what the command does, and gives the file's text and the servers."""
    (source := folder / name).parent.mkdir(parents=True, exist_ok=True)
    source.write_text(written if isinstance(written, str) else json.dumps({"mcpServers": written}))
    variables = Variables(folder / "sayso.yaml")
    servers = import_servers(client_file.read(source, folder), variables)
    variables.save()
    return texts.config_text(servers), servers


def as_loaded(folder, text, **environ):
    """The entries of `mcpTools` by name, as Sayso sees them."""
    load_dotenv(folder / "sayso.yaml", environ)
    root = (expansion := Expansion(environ)).expand(parse_yaml(text).root)
    assert not expansion.unset
    return {entry["name"]: entry for entry in root.get("mcpTools", ())}


async def test_the_plain_file_works_at_once_without_any_model(tmp_path, start):
    folder, env = tmp_path / "new agent", without_models(tmp_path)

    made = await run_sayso("init", "new agent", cwd=tmp_path)
    checked = await run_sayso("check", cwd=folder, env=env)
    sayso = await start.serve(Server(folder, env))

    assert (made.code, checked.code) == (0, 0), checked
    assert "`sayso check 'new agent/sayso.yaml'`" in made.stdout and "warning" not in checked.stdout
    assert "found no model" in (await (await sayso.admin.start()).finished())["output"]
    assert not (folder / ".env").exists()


async def test_editors_find_the_schema_and_each_example_in_the_file_fits_it(tmp_path):
    await run_sayso("init", cwd=tmp_path)
    text = (tmp_path / "sayso.yaml").read_text()

    schema = (tmp_path / text.splitlines()[0].removeprefix("# yaml-language-server: $schema=")).read_text()

    assert schema == (await run_sayso("schema")).stdout
    is_example = ("# mcpTools", "#   ", "# rules", "# - ", "# workspace", "# askUser", "# tasks", "# memory")
    lines = (
        one.replace("# ", "", 1) if one.lstrip().startswith(is_example) else one for one in text.split("\n")
    )
    everything = parse_yaml("\n".join(lines)).root
    assert len(everything["mcpTools"]) == 2 and len(everything["safety"]["approval"]["rules"]) == 3
    jsonschema_rs.validate(json.loads(schema), everything)


async def test_nothing_is_replaced_without_the_flag(tmp_path):
    for name in ("sayso.yaml", "sayso.script.yaml"):
        (tmp_path / name).write_text("mine")

    refused = await run_sayso("init", cwd=tmp_path)
    assert refused.code == 2 and "--force" in refused.stderr and len(list(tmp_path.iterdir())) == 2

    assert (await run_sayso("init", "other.yaml", cwd=tmp_path)).code == 0
    assert [(tmp_path / name).read_text() for name in ("sayso.yaml", "sayso.script.yaml")] == ["mine"] * 2

    assert (await run_sayso("init", "--force", cwd=tmp_path)).code == 0
    assert "provider: auto" in (tmp_path / "sayso.yaml").read_text()


async def test_imported_tools_ask_and_their_server_gets_its_values_unchanged(tmp_path, shop, start):
    own = {key: shop.config()[key] for key in ("command", "args")}
    servers = {
        "Shop": {**own, "env": {"TOKEN": AWKWARD}, "alwaysAllow": ["environment"], "disabledTools": ["void"]},
        "twin": own,
        "absent": {"command": "not-installed-here"},
    }
    (tmp_path / DESKTOP).write_text(json.dumps({"mcpServers": servers}))

    made = await run_sayso("init", "--from", DESKTOP, cwd=tmp_path)
    checked = await run_sayso("check", "--json", cwd=tmp_path, env=without_models(tmp_path))
    sayso = await start.serve(Server(tmp_path, without_models(tmp_path)))

    verdicts = {one["name"]: one["verdict"] for one in json.loads(checked.stdout)["tools"]}
    assert checked.code == 0 and "alwaysAllow grants nothing" in made.stdout
    assert (
        verdicts["shop_environment"] == verdicts["twin_refund"] == "ask" and "deny" in verdicts["shop_void"]
    )
    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600
    assert "#é" not in made.stdout + (tmp_path / "sayso.yaml").read_text()
    key_of_approver = (
        await run_sayso("keys", "create", "--user", "abe", "--role", "approver", cwd=tmp_path)
    ).stdout.strip()
    peer = await HttpPeer(sayso, (tmp_path / ".sayso" / "admin.key").read_text().strip()).start()
    assert {"shop_void", "twin_void"} & set(await peer.tool_names()) == {"twin_void"}
    calling = asyncio.create_task(peer.call("shop_environment"))
    await sayso.client(key_of_approver).approve(*await until_listed(sayso.admin, "/approvals?status=pending"))
    assert json.loads(text_of(await calling))["env"]["TOKEN"] == AWKWARD


async def test_stdin_as_windows_writes_it_and_an_old_env_file(tmp_path):
    old = "# caf\xe9\r\nMCP_DB_PASSWORD=mine\r\nexport OTHER='a b'"
    (tmp_path / ".env").write_bytes(old.encode("utf-16"))
    servers = {"mcpServers": {"db": {"command": "db", "env": {"DB_PASSWORD": "théirs"}}}}
    stdin = json.dumps(servers, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode("utf-16")

    for _ in "12":
        assert (await run_sayso("init", "--from", "-", "--force", stdin=stdin, cwd=tmp_path)).code == 0

    assert (tmp_path / ".env").read_bytes().decode() == f"{old}\nMCP_2_DB_PASSWORD='théirs'\n"
    assert as_loaded(tmp_path, (tmp_path / "sayso.yaml").read_text())["db"]["env"] == {
        "DB_PASSWORD": "théirs"
    }


@pytest.mark.parametrize(
    ("stdin", "env", "complaint"),
    [
        ('{\n// a "note\n"mcpServers": {"a": nope}}', "", "not valid JSON: line 3, column 21"),
        ('{"theme": "dark"}', "", "has no server under mcpServers"),
        ("[" * 200_000, "", "nests too deeply"),
        ('{"mcpServers": {"a": {"command": "a"}}}', "A='open", ".env:1: this is not NAME=value"),
    ],
    ids=["syntax", "no servers", "depth", "broken .env"],
)
async def test_bad_input_writes_nothing(tmp_path, stdin, env, complaint):
    (tmp_path / ".env").write_text(env)

    finished = await run_sayso("init", "--from", "-", stdin=stdin, cwd=tmp_path)

    assert finished.code == 2 and complaint in finished.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(".env", env)]


_PIECES = [
    "$",
    "${A}",
    "${",
    "}",
    "'",
    '"',
    "\\",
    "\n",
    "\r",
    "\x85",
    "#",
    " ",
    ": ",
    "key=",
    "x://u:",
    "@h/",
    "?",
    "é",
]
_TEXTS = st.lists(
    st.sampled_from(_PIECES) | st.text(st.characters(min_codepoint=1, codec="utf-8"), max_size=3), max_size=7
).map("".join)


@settings(max_examples=40)
@given(_TEXTS, _TEXTS, _TEXTS, st.booleans())
def test_any_text_survives(argument, name, value, is_disabled):
    server = {"command": "x", "args": [argument, "--token", value], "env": {name: argument, "KEY": value}}
    with tempfile.TemporaryDirectory() as folder:
        servers = {"a": server, "b": {**server, "disabled": is_disabled}}
        loaded = as_loaded(Path(folder), imported(Path(folder), servers, DESKTOP)[0])

    assert {key: loaded["a"][key] for key in server} == server
    assert ("b" not in loaded) == is_disabled


@pytest.mark.parametrize(
    "server",
    [
        {"command": "x", "env": {"DB_PW": "hunter", "LICENCE": "hunter-22", "DB": "mysql://me:hunter@db/x"}},
        {"command": "x", "args": ["--api-key", "hunter", "--token=hunter", "-e", "PASSWORD=hunter"]},
        {
            "command": "x",
            "args": ["postgresql://me:hunter/@2@db/x", "ghp_hunter0123456789", "me:hunter@tcp(db)/x"],
        },
        {"command": "x", "args": ["--header", "Authorization: Bearer hunter", '{"apiKey": "hunter"}']},
        {"command": "x", "args": ["-c", "serve --password hunter", "https://h.example/mcp?k=hunter-2"]},
        {"url": "https://h.example/@me/s/hunter0123456789/mcp?api_key=hunter&v=2"},
        {"url": "https://hunter@h.example/", "headers": {"Authorization": "Bearer hunter", "X": "hunter-2"}},
    ],
)
def test_secrets_stay_out_of_the_yaml(tmp_path, server):
    text, _ = imported(tmp_path, {"a": server})

    assert "hunter" not in text and ("url" not in server or "h.example/" in text)
    assert {key: as_loaded(tmp_path, text)["a"][key] for key in server} == server


def test_what_is_plainly_no_secret_stays_readable(tmp_path):
    arguments = [
        "-y",
        "@modelcontextprotocol/server-filesystem@2025.8.21",
        "mcp-server-sqlite3",
        "/srv/my notes",
    ]
    env = {"DEBUG": True, "PORT": 8080, "REGION": "eu-west-1", "API": "https://h.example/v1", "GONE": None}

    text, _ = imported(tmp_path, {"a": {"command": "npx", "args": arguments, "env": env}})

    assert (tmp_path / ".env").read_text() == ""
    assert as_loaded(tmp_path, text)["a"]["env"] == {
        "DEBUG": "true", "PORT": "8080", "REGION": "eu-west-1", "API": "https://h.example/v1",
    }  # fmt: skip


def test_vs_code_with_comments_trailing_commas_and_variables(tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "server.env").write_text("FROM_FILE='${as is}'\nBOTH=file")
    written = """{ // Ours, "shared"
      "inputs": [{"id": "crm-token", "password": true}, {"id": "db", "default": "main"},],
      "servers": {
        "crm": {"type": "http", "url": "https://h.example//mcp", /* , } */
                "headers": {"Authorization": "Bearer ${input:crm-token}", "X-Odd": "{{user}}\\\\{{"},},
        "db": {"type": "stdio", "command": "db", "envFile": "${workspaceFolder}/server.env",
               "args": ["${workspaceFolderBasename}${/}${input:db}", "${userHome}", "$${env:UNSET_HERE}",
                        ",]"],
               "env": {"BOTH": "entry"}},
      },
    }"""

    text, [crm, db] = imported(tmp_path, written, "project/.vscode/mcp.json")

    loaded = as_loaded(tmp_path, text, HOME="/home/x", MCP_INPUT_CRM_TOKEN_SECRET="t", UNSET_HERE="5")
    assert loaded["crm"]["url"] == "https://h.example//mcp"
    assert loaded["crm"]["headers"]["Authorization"] == "Bearer t"
    assert Template(loaded["crm"]["headers"]["X-Odd"]).render({"user": "ana"}) == "{{user}}\\{{"
    assert loaded["db"]["args"] == ["project/main", "/home/x", "$5", ",]"]
    assert (loaded["db"]["cwd"], loaded["db"]["env"]) == (
        str(project),
        {"FROM_FILE": "${as is}", "BOTH": "entry"},
    )
    assert "Set MCP_INPUT_CRM_TOKEN_SECRET" in crm.notes[0] and any(
        "Set UNSET_HERE" in one for one in db.notes
    )


def test_claude_code_variables_with_and_without_a_default(tmp_path, monkeypatch):
    monkeypatch.delenv("PORT", raising=False)
    arguments = ["${LEVEL_HERE:-low}", "${PORT:-8080}", "a${UNSET_HERE}", "b${ss}"]

    text, _ = imported(tmp_path, {"a": {"command": "x", "args": arguments}}, ".mcp.json")

    assert as_loaded(tmp_path, text)["a"]["args"] == ["low", "8080", "a${UNSET_HERE}", "b${ss}"]
    assert as_loaded(tmp_path, text, LEVEL_HERE="hi", UNSET_HERE="!")["a"]["args"][::2] == ["hi", "a!"]
    assert "PORT" not in (tmp_path / ".env").read_text()


@pytest.mark.parametrize(
    "written",
    [
        '{"mcpServers": {"a": {"serverUrl": "https://h.example/mcp"}}}',
        '{"mcp": {"servers": {"a": {"type": "streamable-http", "url": "https://h.example/mcp"}}}}',
        '{"a": {"url": "https://h.example/mcp"}}',
        '{"projects": {"HERE": {"mcpServers": {"a": {"url": "https://h.example/mcp"}}}}}',
    ],
)
def test_the_other_layouts(tmp_path, written):
    text, _ = imported(tmp_path, written.replace("HERE", str(tmp_path)))

    entry = {"name": "a", "transport": "http", "url": "https://h.example/mcp", "optional": True}
    assert as_loaded(tmp_path, text) == {"a": entry}


def test_a_project_replaces_and_disables_the_general_servers(tmp_path):
    general = {"a": {"command": "general"}, "b": {"command": "x"}}
    project = {"mcpServers": {"a": {"command": "own"}}, "disabledMcpServers": ["b"]}

    text, _ = imported(tmp_path, json.dumps({"mcpServers": general, "projects": {str(tmp_path): project}}))

    assert {name: one["command"] for name, one in as_loaded(tmp_path, text).items()} == {"a": "own"}
    assert "it is disabled" in text


@pytest.mark.parametrize(
    ("server", "cause"),
    [
        ({"command": "x", "disabled": True, "disabledTools": ["rm"]}, "it is disabled"),
        ({"command": "x", "sandboxEnabled": True}, "sandbox"),
        ({"type": "sse", "url": "https://h.example/events"}, "older SSE transport"),
        ({"serverUrl": "https://h.example/sse"}, "older SSE transport"),
        ({"type": "ws", "url": "wss://h.example"}, "no transport ws"),
        ({"url": "${input:where}"}, "its url must be an absolute"),
        ({"url": "https://h.example", "headers": {"Key": "é"}}, "its headers.Key must be printable ASCII"),
        ({"command": "x", "args": "-y"}, "its args is not a list"),
        ({"command": "x", "env": {"A": "\0"}}, "its env.A is not text"),
        ({"args": ["x"]}, "no command or url"),
        ("npx x", "not a JSON object"),
    ],
)
def test_a_server_that_cannot_be_taken_is_named_with_the_cause(tmp_path, server, cause):
    text, [left_out] = imported(tmp_path, {"odd\none": server})

    assert cause in left_out.obstacle and cause in text
    assert as_loaded(tmp_path, text) == {} and parse_yaml(text).root["safety"] == {
        "approval": {"mode": "all"}
    }


def test_keys_that_are_not_taken_and_servers_of_one_name_are_not_lost(tmp_path):
    written = """{"mcpServers": {"a": {"command": "uvx 'my tool'", "timeout": 5},
                                 "a": {"url": "https://h.example", "oauth": {"clientSecret": "hunter"}}}}"""

    text, [first, second] = imported(tmp_path, written)

    assert [(one["name"], one["prefix"]) for one in as_loaded(tmp_path, text).values()] == [
        ("a", "a_"),
        ("a2", "a2_"),
    ]
    assert (first.entry["args"], first.notes) == (["my tool"], ["Not taken: timeout."])
    assert second.notes[0].startswith("oauth is not taken") and "hunter" not in text
    with pytest.raises(SaysoError, match="Left out b of the project /elsewhere"):
        imported(tmp_path, '{"projects": {"/elsewhere": {"mcpServers": {"b": {"command": "x"}}}}}')
