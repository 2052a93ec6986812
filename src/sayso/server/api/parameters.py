"""What FastAPI hands to many routes."""

from typing import Annotated

from fastapi import Depends, Query
from starlette.requests import Request

from sayso.server.api.exchange import Exchange, Paging


# FastAPI would call the classes themselves on a thread.
async def _exchange(request: Request) -> Exchange:
    return Exchange(request)


async def _paging(
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    cursor: Annotated[str | None, Query(description="The `next` of the page before.")] = None,
) -> Paging:
    return Paging(limit, cursor)


Asking = Annotated[Exchange, Depends(_exchange)]
Paged = Annotated[Paging, Depends(_paging)]
After = Annotated[int | None, Query(ge=0, lt=2**62, description="Like the Last-Event-ID header, which wins.")]
