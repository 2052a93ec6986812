"""Runs of a workload, checked against what should have happened."""

import asyncio
import time
from contextlib import aclosing
from dataclasses import dataclass, field

import aiohttp

from benchmarks.contenders.base import ApprovalAsked, Conversation, Failed, Finished, Text, ToolResult
from benchmarks.mcp_server import result_of
from benchmarks.stage import Entrant
from benchmarks.workloads import GATED_TOOL, Workload

# Time for a server that does not wait for the approval to show it in the ledger.
_SECONDS_TO_DECIDE = 0.01


@dataclass
class Answer:
    """What a client was told in one run."""

    text: str = ""
    tool_results: list[str] = field(default_factory=list)
    approvals: int = 0
    is_finished: bool = False
    seconds_to_first_text: float | None = None


async def checked_batch(
    entrant: Entrant, workload: Workload, conversation: Conversation | None = None
) -> list[Answer]:
    """Each run has a new thread, unless one is given."""
    entrant.ledger.clear()
    answers = await asyncio.gather(
        *(ask(entrant, conversation or entrant.converse(), workload.name) for _ in range(workload.at_once))
    )
    for answer in answers:
        if not _is_right(answer, workload):
            raise entrant.failure(f"the answer to {workload.name!r} is wrong: {answer}")
    if (executed := entrant.ledger.calls) != list(workload.calls) * workload.at_once:
        raise entrant.failure(f"for {workload.name!r} the MCP server ran {executed}, not {workload.calls}.")
    return answers


async def ask(entrant: Entrant, conversation: Conversation, prompt: str) -> Answer:
    try:
        return await _follow(entrant, conversation, prompt)
    except (aiohttp.ClientError, TimeoutError, KeyError, ValueError) as error:
        raise entrant.failure(f"the request for {prompt!r} failed with {error!r}") from None


async def _follow(entrant: Entrant, conversation: Conversation, prompt: str) -> Answer:
    answer, sent_at = Answer(), time.perf_counter()
    async with aclosing(conversation.run(prompt)) as run:
        async for told in run:
            match told:
                case Text(text):
                    if text and not answer.text:
                        answer.seconds_to_first_text = time.perf_counter() - sent_at
                    answer.text += text
                case ToolResult(content):
                    answer.tool_results.append(content)
                case ApprovalAsked():
                    answer.approvals += 1
                    await _check_that_it_waits(entrant)
                case Finished():
                    answer.is_finished = True
                case Failed(detail):
                    raise entrant.failure(f"the run of {prompt!r} failed with {detail}")
    return answer


async def _check_that_it_waits(entrant: Entrant) -> None:
    await asyncio.sleep(_SECONDS_TO_DECIDE)
    if any(tool == GATED_TOOL for tool, _ in entrant.ledger.calls):
        raise entrant.failure(f"{GATED_TOOL} ran before its approval.")


def _is_right(answer: Answer, workload: Workload) -> bool:
    results = [result_of(*call) for call in workload.calls]
    return (
        answer.is_finished
        and answer.text == "".join(workload.pieces)
        and answer.approvals == sum(tool == GATED_TOOL for tool, _ in workload.calls)
        and len(answer.tool_results) == len(results)
        and all(result in shown for result, shown in zip(results, answer.tool_results, strict=True))
    )
