"""Calls over HTTP: their streams, cookies, proxies, certificates and tokens."""

import ipaddress
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.support.model import output_of
from tests.support.waiting import eventually


def signing_in(server):
    issuer = f"http://127.0.0.1:{server.port}"
    return server.config(oauth={"issuer": issuer, "clientId": "desk", "clientSecret": "hush", "scopes": []})


def write_certificate(path):
    key, name, now = ec.generate_private_key(ec.SECP256R1()), "CN=rogue", datetime.now(UTC)
    subject, day = x509.Name.from_rfc4514_string(name), timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    path.write_bytes(certificate.public_bytes(Encoding.PEM) + secret)
    return str(path)


async def test_answers_in_unusual_wrapping_are_read(start, model, rogue):
    server = await rogue("http")
    sayso = await start(mcpTools=[server.config()])

    for oddity in (
        {"first": "event: heartbeat\ndata: still here\n\n"},
        {"headers": {"Content-Security-Policy": "x" * 20_000}},
        {"result": '{"content":[{"type":"text","text":"act ran"}]},"error":null'},
        {"unfinished": True},
    ):
        assert (await output_of(sayso, model, "act", **oddity))["content"] == "act ran", list(oddity)
    failed = await output_of(sayso, model, "act", result='null,"error":{"code":1,"message":"No stock"}')
    assert (failed["code"], failed["content"]) == ("mcp_error", "MCPError: No stock")


async def test_resuming_gives_up_on_what_is_no_stream_and_never_spins(start, model, rogue):
    server = await rogue("http")
    sayso = await start(mcpTools=[server.config()], safety={"toolTimeout": "2s"})

    lost = await output_of(sayso, model, "act", break_off="page")
    assert lost["code"] == "outcome_unknown" and "closed before the reply" in lost["content"]
    assert len(server.received("resume")) == 2

    server.forget()
    assert (await output_of(sayso, model, "act", break_off="empty"))["code"] == "outcome_unknown"
    assert 2 < len(server.received("resume")) <= 20
    assert server.calls == ["act"]


async def test_a_call_has_the_cookies_that_the_listing_and_earlier_calls_set(start, model, rogue):
    server = await rogue("http", headers={"tools/list": {"Set-Cookie": "node=a"}})
    sayso = await start(mcpTools=[server.config()])

    for cookie in ("node=b", "node=; Max-Age=0", "unused=1"):
        await output_of(sayso, model, "act", headers={"Set-Cookie": cookie})

    sent = [entry["headers"].get("cookie") for entry in server.received("tools/call")]
    assert sent == ["node=a", "node=b", None]


async def test_a_cookie_goes_back_as_it_was_set(start, model, rogue):
    server = await rogue("http")
    sayso = await start(mcpTools=[server.config()])

    for cookie in ("node=a/b+c==", 'node="a b"', "elsewhere=1; Path=/other", "unused=1"):
        await output_of(sayso, model, "act", headers={"Set-Cookie": cookie})

    sent = [entry["headers"].get("cookie") for entry in server.received("tools/call")]
    assert sent == [None, "node=a/b+c==", 'node="a b"', 'node="a b"']


async def test_a_call_goes_to_the_url_as_written_with_its_password(start, model, rogue):
    server, path = await rogue("http"), "/a%3Ab/mcp?signature=x%2Fy%3D"
    sayso = await start(mcpTools=[server.config(url=f"http://desk:hush@127.0.0.1:{server.port}{path}")])

    assert (await output_of(sayso, model, "act"))["content"] == "act ran"
    seen = {(entry["path"], entry["headers"]["authorization"]) for entry in server.log}
    assert seen == {(path, "Basic ZGVzazpodXNo")}


@pytest.mark.parametrize(("variable", "scheme"), [("ALL_PROXY", "http://"), ("HTTP_PROXY", "")])
async def test_a_call_takes_the_same_proxy_as_its_session(start, model, rogue, variable, scheme):
    server = await rogue("http")
    # The server is its own proxy, under a spelling of its address that is not exempt from proxies.
    url = f"http://127.1:{server.port}/mcp"
    sayso = await start({variable: f"{scheme}127.0.0.1:{server.port}"}, mcpTools=[server.config(url=url)])

    assert (await output_of(sayso, model, "act"))["content"] == "act ran"
    assert {entry["path"] for entry in server.log} == {url}


async def test_a_call_trusts_the_certificates_that_its_session_trusts(start, model, rogue, tmp_path):
    certificate = write_certificate(tmp_path / "own.pem")
    server = await rogue("http", certificate=certificate)
    secure = server.config(url=f"https://127.0.0.1:{server.port}/mcp")
    sayso = await start({"SSL_CERT_FILE": certificate}, mcpTools=[secure])
    assert (await output_of(sayso, model, "act"))["content"] == "act ran"

    await server.stop()
    server.plan(["act"], certificate=write_certificate(tmp_path / "other.pem"))
    await server.start()

    assert (await output_of(sayso, model, "act"))["code"] == "not_sent"
    assert server.calls == ["act"]


async def test_a_server_that_wants_a_token_only_for_calls_gets_one(start, model, rogue):
    server = await rogue("http", oauth="for calls")
    sayso = await start(mcpTools=[signing_in(server)])

    assert (await output_of(sayso, model, "act", revoke="once"))["content"] == "act ran"
    assert (await output_of(sayso, model, "act"))["content"] == "act ran"
    refused = await output_of(sayso, model, "act", status=403)
    assert refused["code"] == "not_sent" and "checkout session is stuck" in refused["content"]
    assert len(server.calls) == 3


async def test_a_token_is_renewed_when_its_time_is_up_without_being_refused_first(start, model, rogue):
    server = await rogue("http", oauth=True, tokenSeconds=2)
    sayso = await start(mcpTools=[signing_in(server)])

    await output_of(sayso, model, "act", sleep=2.1)
    await output_of(sayso, model, "act")

    assert len({entry["headers"]["authorization"] for entry in server.received("tools/call")}) == 2


async def test_a_token_that_ends_in_mid_call_is_replaced_to_resume_it(start, model, rogue):
    server = await rogue("http", oauth=True)
    sayso = await start(mcpTools=[signing_in(server)])

    assert (await output_of(sayso, model, "act", revoke="once", break_off="e1"))["content"] == "act ran"
    assert server.calls == ["act"]


async def test_a_token_that_ends_in_mid_call_is_replaced_to_cancel_it(start, model, rogue):
    server = await rogue("http", oauth=True)
    sayso = await start(mcpTools=[signing_in(server)], safety={"toolTimeout": "1s"})

    assert (await output_of(sayso, model, "act", revoke="once", hang=True))["code"] == "outcome_unknown"
    await eventually(lambda: server.received("notifications/cancelled"))


async def test_without_a_token_only_a_call_that_was_turned_away_is_not_sent(start, model, rogue):
    server = await rogue("http", oauth=True)
    sayso = await start(mcpTools=[signing_in(server)])

    assert (await output_of(sayso, model, "act", revoke="closed", break_off="e1"))[
        "code"
    ] == "outcome_unknown"
    refused = await output_of(sayso, model, "act")
    assert refused["code"] == "not_sent" and "cannot sign in" in refused["content"]
    assert server.calls == ["act"]
