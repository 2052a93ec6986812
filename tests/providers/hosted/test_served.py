"""Each hosted provider behind a real server, over HTTP in its own wire format."""

import asyncio
import base64
import json

import pytest
from aiohttp import web

from tests.support.forks import LIBRARIES, fork_server
from tests.support.hosted import (
    KEY,
    NO_METADATA_SERVICE,
    PROVIDERS,
    SCHEMA,
    Completes,
    Fails,
    only,
    streams,
)
from tests.support.hosted_wires import Call, Redacted, Thought, words
from tests.support.needs import node_program
from tests.support.server import clean_environment, gated, starting_from
from tests.support.stream import user
from tests.support.waiting import eventually, free_port, until_listening

SIGNATURE = "c2ln+/8="
PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n picture").decode()
PDF = base64.b64encode(b"%PDF-1.7 the invoice").decode()
DONE = streams(words("Done."))


def tool_call(name, order):
    return {"name": name, "arguments": json.dumps({"order": order})}


AIMOCK_FIXTURES = [
    {"match": {"hasToolResult": True}, "response": {"content": "All done."}},
    {
        "match": {"userMessage": "greet"},
        "response": {"content": "Hello there, naïve 猫.", "reasoning": "Be kind."},
    },
    {
        "match": {"userMessage": "look"},
        "response": {"toolCalls": [tool_call("lookup", 1), tool_call("lookup", 2)]},
    },
    {
        "match": {"userMessage": "refund"},
        "response": {"toolCalls": [tool_call("refund", 7)], "reasoning": "It is due."},
    },
    {"match": {"userMessage": "fail"}, "response": {"error": {"message": "No such plan."}, "status": 403}},
]


@pytest.fixture(scope="module", autouse=True)
def forks_with_the_providers_libraries():
    theirs = [f"pydantic_ai.models.{name}" for name in ("anthropic", "bedrock", "google", "openai")]
    with fork_server([*LIBRARIES, *theirs], clean_environment()) as server, starting_from(server):
        yield


@pytest.fixture(scope="module")
async def aimock_url(tmp_path_factory):
    fixtures, port = tmp_path_factory.mktemp("aimock") / "fixtures.json", free_port()
    fixtures.write_text(json.dumps({"fixtures": AIMOCK_FIXTURES}))
    options = ("--fixtures", fixtures, "--port", port, "--chunk-size", 5, "--log-level", "silent")
    process = await asyncio.create_subprocess_exec(node_program("llmock"), *map(str, options))
    try:
        await until_listening(port)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        await process.wait()


@pytest.fixture
def aimock(hosted, aimock_url):
    hosted.relay_to = aimock_url


@pytest.fixture(scope="module")
async def servers(start_shared, shared_hosted, shared_shop):
    started = (
        start_shared(
            NO_METADATA_SERVICE | provider.env | {"READINESS_PROBE_CACHE_MS": 1},
            model=provider.settings(shared_hosted),
            agent={"maxSteps": 3},
            mcpTools=[shared_shop.config()],
            safety=gated("refund"),
        )
        for provider in PROVIDERS.values()
    )
    return dict(zip(PROVIDERS, await asyncio.gather(*started), strict=True))


@pytest.fixture
def sayso(servers, provider):
    return servers[provider.name]


def assistant(*parts):
    return {"role": "assistant", "content": list(parts)}


def exchange(call_id, name="lookup", output=None):
    called = {"toolCallId": call_id, "toolName": name}
    result = {"type": "tool-result", **called, "output": output or {"type": "text", "value": "Paid."}}
    return [assistant({"type": "tool-call", **called, "input": {}}), {"role": "tool", "content": [result]}]


def file(data, media_type):
    return user(
        [{"type": "text", "text": "Read it."}, {"type": "file", "data": data, "mediaType": media_type}]
    )


async def test_text_and_reasoning_from_aimock(sayso, aimock):
    run = await sayso.invoke("greet")

    assert "".join(data["text"] for data in run.all("reasoning")) == "Be kind."
    assert run.text == run.final["content"] == "Hello there, naïve 猫."
    assert len(run.all("content_delta")) > 1


async def test_parallel_calls_from_aimock(sayso, aimock, hosted, shop):
    run = await sayso.invoke("look")

    assert [data["args"] for data in run.all("tool_call")] == [{"order": 1}, {"order": 2}]
    assert run.final["content"] == "All done."
    assert hosted.requests[-1].text.index("Order 1 is paid.") < hosted.requests[-1].text.index("Order 2 is")


async def test_an_approval_with_resume_from_aimock(sayso, aimock, shop):
    paused = await sayso.invoke("refund")
    assert shop.refunds == []

    run = await sayso.invoke(paused.approved())

    assert (run.final["content"], shop.refunds) == ("All done.", [7])


async def test_an_error_from_aimock(sayso, aimock):
    run = await sayso.invoke("fail")

    assert run.error["details"] == {"name": "AI_APICallError", "statusCode": 403}
    assert run.error["message"].endswith("No such plan.")


async def test_a_request_goes_under_the_base_url_with_the_key_and_the_options(sayso, hosted, provider):
    hosted.script(DONE)

    await sayso.invoke("Hi")

    [request] = hosted.requests
    assert request.path == provider.stream_path
    header, credential = {
        "anthropic": ("x-api-key", KEY),
        "openai": ("authorization", f"Bearer {KEY}"),
        "azure": ("api-key", KEY),
        "google": ("x-goog-api-key", KEY),
        "bedrock": ("authorization", "AWS4-HMAC-SHA256 Credential=TESTKEYID/"),
    }[provider.name]
    assert request.headers[header].startswith(credential)
    body = request.body
    home = body.get("generationConfig") or body.get("additionalModelRequestFields") or body
    assert provider.options.items() <= home.items()
    assert "Be brief." in request.text


async def test_usage_counts_cached_and_reasoning_tokens(sayso, hosted):
    hosted.script(DONE)

    run = await sayso.invoke("Hi")

    assert run.final["usage"] == {"inputTokens": 9512, "outputTokens": 30}


async def test_text_after_a_call_keeps_its_place(sayso, hosted, shop):
    hosted.script(streams(words("First."), Call("lookup", '{"order":1}'), words("Then.")), DONE)

    run = await sayso.invoke("Hi")

    assert run.names[:4] == ["content_delta", "tool_call", "content_delta", "tool_result"]
    assert run.text == "First.Then.Done."


async def resume_after_restart(sayso, hosted, shop, *blocks):
    """Gives the providerOptions that the client held."""
    hosted.script(streams(*blocks), DONE)
    paused = await sayso.invoke("Refund it")
    await sayso.kill_and_restart()
    run = await sayso.invoke(paused.approved())
    assert (run.final["content"], shop.refunds) == ("Done.", [7])
    parts = paused.history[1]["content"]
    return [part.get("providerOptions") for part in parts if part["type"] != "tool-approval-request"]


@only("anthropic", "bedrock")
async def test_signed_and_redacted_thinking_survive_a_pause_and_a_restart(sayso, hosted, provider, shop):
    first, second = Call("lookup", '{"order":7}', "a"), Call("refund", '{"order":7}', "b")

    held = await resume_after_restart(sayso, hosted, shop, Thought("", "s1"), first, Redacted("r1"), second)

    assert held == [{provider.name: {"signature": "s1"}}, None, {provider.name: {"redactedData": "r1"}}, None]
    expected = {
        "anthropic": [
            {"type": "thinking", "thinking": "", "signature": "s1"},
            {"type": "tool_use", "id": "a", "name": "lookup", "input": {"order": 7}},
            {"type": "redacted_thinking", "data": "r1"},
            {"type": "tool_use", "id": "b", "name": "refund", "input": {"order": 7}},
        ],
        "bedrock": [
            {"reasoningContent": {"reasoningText": {"text": "", "signature": "s1"}}},
            {"toolUse": {"toolUseId": "a", "name": "lookup", "input": {"order": 7}}},
            {"reasoningContent": {"redactedContent": "cjE="}},
            {"toolUse": {"toolUseId": "b", "name": "refund", "input": {"order": 7}}},
        ],
    }
    assert hosted.last["messages"][1]["content"] == expected[provider.name]


@only("openai", "azure")
async def test_encrypted_reasoning_survives_a_pause_and_a_restart(sayso, hosted, provider, shop):
    blocks = Thought("It is due.", "e1"), Thought("", "e2"), Call("refund", '{"order":7}')

    held = await resume_after_restart(sayso, hosted, shop, *blocks)

    assert held[0] == {provider.name: {"itemId": "rs_0", "reasoningEncryptedContent": "e1"}}
    assert hosted.last["include"] == ["reasoning.encrypted_content"]
    summary = [{"type": "summary_text", "text": "It is due."}]
    assert hosted.last["input"][1:4] == [
        {"type": "reasoning", "id": "rs_0", "encrypted_content": "e1", "summary": summary},
        {"type": "reasoning", "id": "rs_1", "encrypted_content": "e2", "summary": []},
        {
            "type": "function_call",
            "id": "fc_2",
            "call_id": "c1",
            "name": "refund",
            "arguments": '{"order":7}',
        },
    ]


@only("google")
async def test_a_thought_signature_survives_a_pause_and_a_restart(sayso, hosted, shop):
    blocks = Call("refund", '{"order":7}', signature=SIGNATURE), Call("lookup", '{"order":7}')

    held = await resume_after_restart(sayso, hosted, shop, *blocks)

    assert held == [{"google": {"thoughtSignature": SIGNATURE}}, None]
    assert [part.get("thoughtSignature") for part in hosted.last["contents"][1]["parts"]] == [SIGNATURE, None]


async def test_unsigned_and_foreign_reasoning_is_not_sent(sayso, hosted, provider):
    signed = {"signature": "s", "thoughtSignature": "c2ln", "itemId": "rs", "reasoningEncryptedContent": "e"}
    foreign = {name: signed for name in PROVIDERS if name != provider.name}
    said = assistant(
        {"type": "reasoning", "text": "a private thought"},
        {"type": "reasoning", "text": "a private thought", "providerOptions": foreign},
        {"type": "reasoning", "text": "a private thought", "providerOptions": {provider.name: {"itemId": 1}}},
        {"type": "text", "text": " "},
        {"type": "text", "text": "Said aloud."},
    )
    hosted.script(DONE)

    await sayso.invoke([user("Hi"), said, user("Go on")])

    assert "Said aloud." in hosted.requests[0].text
    assert "private" not in hosted.requests[0].text


async def test_ids_and_names_that_a_provider_refuses_are_mapped(sayso, hosted):
    hosted.script(DONE)
    steps = [*exchange("lookup:0", "crm.find"), *exchange("call_0"), *exchange("call_0"), *exchange("a|b")]

    run = await sayso.invoke([user("Hi"), *steps, user("Go on")])

    assert run.final["content"] == "Done."
    assert "crm_find_" in hosted.requests[0].text
    assert "crm.find" not in hosted.requests[0].text


@only("anthropic", "openai", "bedrock")
async def test_numbers_keep_every_digit_both_ways(sayso, hosted, shop):
    arguments = '{"order":123456789012345678901234567890,"seconds":0.000000000000000000012345678901234567891}'
    hosted.script(streams(Call("lookup", arguments)), DONE)

    run = await sayso.invoke("Hi")

    for text in (run.raw, hosted.requests[1].text.replace('\\"', '"')):
        assert '{"order":123456789012345678901234567890,"seconds":1.2345678901234567891E-20}' in text


@only("anthropic", "openai", "bedrock")
async def test_arguments_cut_at_the_output_limit_run_nothing(sayso, hosted, shop):
    hosted.script(streams(Call("lookup", '{"order":12'), then="limit"), DONE)

    run = await sayso.invoke("Hi")

    assert ([output["status"] for output in run.outputs], shop.ledger) == (["error"], [])
    assert run.final["content"] == "Done."


async def test_the_output_limit_is_reported(sayso, hosted):
    hosted.script(streams(words("Dear te"), then="limit"))

    run = await sayso.invoke("Hi")

    assert (run.error["code"], run.error["partialContent"]) == ("max_tokens_reached", "Dear te")


async def test_a_split_surrogate_pair_is_joined_and_a_lone_half_replaced(sayso, hosted):
    hosted.script(streams(words("a\ud83c", "\udf4b\u2028", "\ud83c")))

    run = await sayso.invoke("Hi")

    assert run.text == run.final["content"] == "a🍋\u2028\ufffd"


async def three_steps(sayso, hosted):
    hosted.script(*(streams(Call("lookup", '{"order":1}')) for _ in range(2)), DONE)
    assert (await sayso.invoke("Hi")).final["steps"] == 3
    return [request.body for request in hosted.requests]


async def test_the_last_step_rules_out_tools(sayso, hosted, provider, shop):
    first, _, last = await three_steps(sayso, hosted)

    match provider.name:
        case "anthropic":
            assert first["tools"] and "tools" not in last
        case "google":
            modes = [body["toolConfig"]["functionCallingConfig"]["mode"] for body in (first, last)]
            assert modes == ["AUTO", "NONE"]
        case "bedrock":
            assert last["additionalModelRequestFields"] == provider.options | {
                "tool_choice": {"type": "none"}
            }
            assert "toolChoice" not in last["toolConfig"]
        case _:
            assert (first["tool_choice"], last["tool_choice"]) == ("auto", "none")


def without_cache_markers(value):
    if isinstance(value, dict):
        return {key: without_cache_markers(inner) for key, inner in value.items() if key != "cache_control"}
    if isinstance(value, list):
        return [
            without_cache_markers(one) for one in value if not (isinstance(one, dict) and "cachePoint" in one)
        ]
    return value


async def test_each_request_begins_with_the_one_before(sayso, hosted, shop):
    first, second, third = without_cache_markers(await three_steps(sayso, hosted))

    key = next(key for key in ("messages", "input", "contents") if key in first)
    assert second | {key: second[key][: len(first[key])]} == first
    assert third[key][: len(second[key])] == second[key]


@only("anthropic", "bedrock")
async def test_the_instructions_and_the_conversation_are_marked_for_caching(sayso, hosted, shop):
    _, body, _ = await three_steps(sayso, hosted)

    for marked in (body["system"][-1], body["messages"][-1]["content"][-1]):
        assert {"cache_control", "cachePoint"} & marked.keys()


async def test_images_and_documents_go_in(sayso, hosted):
    hosted.script(DONE)
    shot = base64.b64encode(b"a screenshot").decode()
    output = {"type": "content", "value": [{"type": "image-data", "data": shot, "mediaType": "image/png"}]}
    table = file({"type": "text", "text": "sku,price"}, "text/csv")

    run = await sayso.invoke(
        [file(PNG, "image"), *exchange("c1", output=output), file(PDF, "application/pdf"), table]
    )

    assert run.final["content"] == "Done."
    assert [sent for sent in (PNG, PDF, shot, "sku,price") if sent not in hosted.requests[0].text] == []


async def test_a_link_and_an_upload_are_passed_on(sayso, hosted, provider):
    hosted.script(DONE)
    scheme = "s3" if provider.name == "bedrock" else "https"
    image, document, upload, any_upload = (
        f"{hosted.url.replace('http', scheme)}/file-{number}" for number in range(4)
    )
    output = {"type": "content", "value": [{"type": "image-file-id", "fileId": any_upload}]}
    files = [file(image, "image/png"), file(document, "application/pdf")]

    await sayso.invoke(
        [*files, file({provider.name: upload}, "application/pdf"), *exchange("c", output=output)]
    )

    assert [one for one in (image, document, upload, any_upload) if one not in hosted.requests[0].text] == []


async def test_a_link_that_the_provider_cannot_take_is_not_downloaded(sayso, hosted):
    for media_type in ("text/plain", "audio/mpeg", "video/mp4"):
        run = await sayso.invoke([file(f"{hosted.url}/private", media_type)])

        assert run.error["details"] == {"name": "AI_UnsupportedFunctionalityError"}
        assert "Sayso downloads nothing" in run.error["message"]
    assert hosted.requests == []


@pytest.mark.parametrize(
    ("data", "media_type", "fault"),
    [
        (PDF, "application/x-unheard-of", "takes no files of the type"),
        ({"other": "f"}, "image", "has no id for"),
    ],
)
async def test_a_file_that_cannot_be_sent_is_a_clear_error(sayso, hosted, data, media_type, fault):
    run = await sayso.invoke([file(data, media_type)])

    assert fault in run.error["message"]


async def test_a_failure_is_tried_three_times_and_no_more(sayso, hosted):
    hosted.script(*[Fails(503)] * 3)

    run = await sayso.invoke("Hi")

    assert (run.error["details"]["statusCode"], len(hosted.requests)) == (503, 3)


async def test_retry_after_is_honoured_and_only_rate_limit_headers_are_shown(sayso, hosted):
    limits = {"retry-after": "14400", "x-ratelimit-remaining-tokens": "0"}
    hosted.script(Fails(429, headers={"retry-after": "0.3"}), Fails(429, headers=limits | {"x-org": "acme"}))

    run = await sayso.invoke("Hi")

    assert 0.3 <= hosted.requests[1].time - hosted.requests[0].time < 2
    assert run.error["code"] == "rate_limit_tokens"
    assert run.error["details"] == {"statusCode": 429, "responseHeaders": limits}


async def test_an_error_shows_no_key_prompt_or_body(sayso, hosted):
    prompt = "The merger with Initech closes on Friday."
    hosted.script(Fails(401, f"Bad key {KEY} for {prompt}"), Fails(404, b"<html>rest-of-body</html>"))

    runs = [await sayso.invoke(prompt) for _ in range(2)]

    assert "Bad key" in runs[0].error["message"]
    assert runs[1].error["message"] == "The model provider answered HTTP 404."
    await eventually(lambda: "HTTP 404" in sayso.stderr)
    shown = runs[0].raw + sayso.stderr
    assert [secret for secret in (KEY, "Initech", "rest-of-body") if secret in shown] == []


async def test_a_redirect_is_not_followed(sayso, hosted):
    hosted.script(Fails(307, b"", {"location": f"{hosted.url}/elsewhere"}))

    run = await sayso.invoke("Hi")

    assert (run.error["details"]["statusCode"], len(hosted.requests)) == (307, 1)


async def test_a_page_in_place_of_a_stream_is_an_error(sayso, hosted):
    hosted.script(Fails(200, b"<html>rest-of-body</html>\n\n"))

    run = await sayso.invoke("Hi")

    assert run.error["code"] == "stream_error"
    assert "rest-of-body" not in run.raw


@pytest.mark.parametrize(
    ("then", "fault"), [("close", "ended before"), ("drop", "ended before"), ("error", "no capacity")]
)
async def test_a_stream_without_a_finish_fails_and_runs_no_call(sayso, hosted, shop, then, fault):
    hosted.script(streams(words("Step one is"), Call("lookup", '{"order":1}'), then=then))

    run = await sayso.invoke("Hi")

    assert fault in run.error["message"]
    assert (run.error["partialContent"], shop.ledger, len(hosted.requests)) == ("Step one is", [], 1)
    assert "rest-of-body" not in run.raw


async def test_text_comes_as_it_arrives_and_a_client_that_leaves_closes_the_stream(sayso, hosted):
    hosted.script(streams(words("Hm"), then="hang"))

    async with sayso.streaming("Hi") as response:
        await response.content.readuntil(b"Hm")

    await eventually(lambda: hosted.abandoned, 5)


async def test_the_deep_probe_is_one_small_call_without_thinking(sayso, hosted, provider):
    hosted.script(Completes(""), Fails(500))

    assert await sayso.get("/ready?deep=1") == (200, {"status": "ok", "probe": "passed"})
    await asyncio.sleep(0.01)
    assert (await sayso.get("/ready?deep=1"))[0] == 503

    probe, _ = hosted.requests
    body = probe.body
    limits = body.get("generationConfig") or body.get("inferenceConfig") or body
    assert [value for key, value in limits.items() if key.startswith("max")] == [16]
    assert not body.get("stream") and "stream" not in probe.path
    assert [word for word in (*provider.options, "tools", "Be brief.") if word in probe.text] == []


@only("openai")
async def test_structured_output_follows_a_tool_call_in_the_same_loop(start, hosted, provider):
    sayso = await start(
        provider.env, model=provider.settings(hosted), output={"structured": True, "schema": SCHEMA}
    )
    hosted.script(streams(Call("todowrite", '{"todos":[]}')), streams(words('{"total":', "7}")))

    run = await sayso.invoke("Add up")

    assert (run.final["structured"], run.final["steps"], run.text) == ({"total": 7}, 2, "")
    assert [request.body["text"]["format"]["schema"] for request in hosted.requests] == [SCHEMA, SCHEMA]


@only("google")
async def test_a_missing_key_shows_in_ready_and_in_a_run(start, hosted, provider):
    sayso = await start(model=provider.settings(hosted))

    run = await sayso.invoke("Hi")

    reason = "GOOGLE_GENERATIVE_AI_API_KEY is not set"
    assert await sayso.get("/ready") == (503, {"status": "not_ready", "reason": reason})
    assert run.error["code"] == "stream_error"
    assert run.error["message"].startswith(reason)


class IdentityService:
    """What an App Service gives its programs. With its variables set, no other address is tried."""

    token = "entra-3b1f9c70"

    def __init__(self):
        self.resources = []
        self.is_up = False

    async def answer(self, request):
        if not self.is_up:
            return web.json_response({"error": "no identity"}, status=400)
        self.resources.append(resource := request.query["resource"])
        return web.json_response(
            {"access_token": self.token, "expires_on": "4102444800", "resource": resource}
        )


@pytest.fixture
async def identity():
    service, app = IdentityService(), web.Application()
    app.router.add_get("/token", service.answer)
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    service.env = {
        "AZURE_TOKEN_CREDENTIALS": "ManagedIdentityCredential",
        "IDENTITY_ENDPOINT": f"http://127.0.0.1:{runner.addresses[0][1]}/token",
        "IDENTITY_HEADER": "test",
    }
    yield service
    await runner.cleanup()


@only("azure")
async def test_azure_without_a_key_uses_an_entra_token(start, hosted, provider, identity):
    sayso = await start(identity.env, model=provider.settings(hosted))
    assert await sayso.get("/ready") == (200, {"status": "ok"})
    assert "AZURE_OPENAI_API_KEY" in (await sayso.invoke("Hi")).error["message"]

    identity.is_up = True
    hosted.script(DONE, Fails(401, f"The token {identity.token} has expired."))
    passed, failed = await sayso.invoke("Hi"), await sayso.invoke("Hi")

    assert passed.final["content"] == "Done."
    assert hosted.requests[0].headers["authorization"] == f"Bearer {identity.token}"
    assert identity.resources == ["https://cognitiveservices.azure.com"]
    assert "has expired" in failed.raw and identity.token not in failed.raw
