"""Where outside systems start runs. The trigger's secret stands in for a credential."""

import asyncio

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from sayso.engine import views
from sayso.engine.slots import BusyError
from sayso.engine.triggers.firing import fire, firing_of
from sayso.engine.triggers.proofs import NEEDS, proof_in
from sayso.server.api.exchange import Services
from sayso.server.api.openapi import documented
from sayso.server.body import read_or_refuse
from sayso.server.problems import problem, unauthenticated
from sayso.server.responses import json_response

router = APIRouter(prefix="/triggers", tags=["triggers"])

# Anybody can send this much, since a signature is over the whole body.
_MAX_BODY_BYTES = 1024 * 1024


@router.post("/{name}", **documented(views.Run, status=202))
async def fire_trigger(request: Request, name: str) -> Response:
    """202 with the run, which for a repeat is the earlier one. 204 if `when` is false."""
    services: Services = request.app.state.services
    agent, headers = services.agent, dict(request.headers)
    if (trigger := next((one for one in agent.config.settings.triggers if one.name == name), None)) is None:
        return unauthenticated("The file has no trigger of this name, so no secret will do.")
    body = await read_or_refuse(request, _MAX_BODY_BYTES)
    if (proof := proof_in(trigger, headers, body)) is None:
        services.identities.refusals.record(request.scope)
        return unauthenticated(f"This needs {NEEDS[trigger.verify]}.")
    if (firing := await asyncio.to_thread(firing_of, trigger, proof, headers, body)) is None:
        return Response(status_code=204)
    try:
        row = await agent.store.transact(lambda transaction: fire(transaction, firing, agent.model_names))
    except BusyError as error:
        return problem(429, "too_many_runs", str(error), {"Retry-After": "30"})
    return json_response(views.of_run_without_outcome(row), 202) if row else Response(status_code=204)
