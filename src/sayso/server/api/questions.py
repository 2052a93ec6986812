"""Questions, plans and forms that wait for the user, and answering them."""

from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from msgspec import Meta
from sqlalchemy import ColumnElement, Connection
from starlette.responses import Response

from sayso.asks import QuestionStatus
from sayso.engine import views
from sayso.engine.durable import access, family
from sayso.engine.work import answering
from sayso.errors import not_found
from sayso.gate.caller import CHATTING
from sayso.server.api.exchange import Body, Page
from sayso.server.api.openapi import documented, publish
from sayso.server.api.parameters import Asking, Paged
from sayso.server.responses import json_response
from sayso.store.questions import Question, questions
from sayso.tools.builtin.ask_user import QuestionResult
from sayso.tools.builtin.submit_plan import MAX_PLAN_CHARS, PlanResult

router = APIRouter(tags=["questions"])
publish(QuestionResult, PlanResult)
MAX_ANSWER_BYTES = 512 * 1024
_Words = Annotated[str, Meta(max_length=20_000)] | None


class NewAnswer(Body):
    """A question takes selected and text, a plan takes decision, plan and feedback, a form takes content."""

    question_id: str | None = None
    tool_call_id: str | None = None
    skip: bool = False
    selected: Annotated[tuple[str, ...], Meta(max_length=8)] = ()
    text: _Words = None
    decision: Literal["approve", "request_changes", "reject"] | None = None
    plan: Annotated[str, Meta(max_length=MAX_PLAN_CHARS)] | None = None
    feedback: _Words = None
    content: dict[str, Any] | None = None

    def given(self) -> answering.Given:
        words = (self.selected, self.text, self.decision, self.plan, self.feedback, self.content)
        return answering.Given(self.question_id or self.tool_call_id, self.skip, *words)


@router.get("/questions", **documented(Page[views.Question]))
async def list_questions(
    exchange: Asking,
    paging: Paged,
    status: QuestionStatus | None = None,
    thread_id: Annotated[str | None, Query(alias="threadId")] = None,
    run_id: Annotated[str | None, Query(alias="runId", description="With those of its children.")] = None,
    call_id: Annotated[str | None, Query(alias="toolCallId")] = None,
) -> Response:
    """The caller's own. With threadId, all of a thread that the caller may read."""
    caller = exchange.caller
    exchange.require_a_person()

    def find(connection: Connection) -> list[Question]:
        conditions: list[ColumnElement[bool]] = []
        if not (
            caller.has(*CHATTING) if thread_id is None else access.may_use(connection, caller, thread_id)
        ):
            return []
        if run_id is not None:
            conditions.append(questions.c.run_id.in_(family.ids_of_tree(connection, run_id)))
        owner = caller.user if thread_id is None else None
        wanted = {"status": status, "thread_id": thread_id, "call_id": call_id, "owner": owner}
        return paging.fetch(connection, questions, caller.tenant, *conditions, **wanted)

    return paging.respond(await exchange.read(find), views.of_question)


@router.get("/questions/{question_id}", **documented(views.Question))
async def get_question(exchange: Asking, question_id: str) -> Response:
    """A question, plan or form, with its answer."""

    def find(connection: Connection) -> Question:
        if (question := questions.find(connection, question_id)) is None:
            raise not_found("question")
        access.thread_for(connection, exchange.caller, question.thread_id, called="question")
        return question

    return json_response(views.of_question(await exchange.read(find)))


@router.post("/runs/{run_id}/answer", **documented(views.Question, body=NewAnswer))
async def answer_question(exchange: Asking, run_id: str) -> Response:
    """Answer what the run, or one of its children, has asked. The first answer wins."""
    caller, settings = exchange.caller, exchange.services.agent.config.settings
    await exchange.read(partial(access.run_for, caller=caller, run_id=run_id, to_change=True))
    given = (await exchange.body(NewAnswer, limit=MAX_ANSWER_BYTES)).given()
    question = await exchange.transact(lambda tx: answering.answer(tx, caller, run_id, given, settings))
    return json_response(views.of_question(question))
