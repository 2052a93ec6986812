"""Uploading files, and getting them back."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query
from sqlalchemy import Connection
from starlette.responses import Response

from sayso.engine import views
from sayso.engine.durable import access
from sayso.engine.gallery import file_away
from sayso.engine.uploads import read_upload
from sayso.errors import not_found
from sayso.gate.caller import CHATTING
from sayso.server.api.exchange import Exchange
from sayso.server.api.openapi import documented
from sayso.server.api.parameters import Asking
from sayso.server.body import read_or_refuse
from sayso.server.responses import download_headers, json_response
from sayso.store import files

router = APIRouter(tags=["files"])


@router.post("/files", **documented(views.Upload, status=201))
async def upload_file(
    exchange: Asking, filename: Annotated[str, Query(min_length=1, max_length=255)]
) -> Response:
    """The body is the file itself. Its id goes into a run's `fileIds`; unsent, it is gone after a day."""
    exchange.require(*CHATTING, "service")
    caller, limit = exchange.caller, exchange.services.agent.config.settings.files.max_bytes
    data = await read_or_refuse(exchange.request, limit, f"The file is over {limit} bytes (files.maxBytes).")
    upload = await read_upload(data)
    keep = partial(file_away, tenant=caller.tenant, owner=caller.user, filename=filename, upload=upload)
    return json_response(views.of_file(await exchange.transact(keep)), 201)


@router.get("/files/{file_id}", **documented())
async def download_file(exchange: Asking, file_id: str) -> Response:
    """The file's bytes, as a download."""
    return await exchange.read(partial(_content, exchange, file_id, is_image=False))


@router.get("/images/{file_id}", **documented())
async def show_image(exchange: Asking, file_id: str) -> Response:
    """The bytes of a file that is an image."""
    return await exchange.read(partial(_content, exchange, file_id, is_image=True))


def _content(exchange: Exchange, file_id: str, connection: Connection, *, is_image: bool) -> Response:
    file = access.file_for(connection, exchange.caller, file_id)
    if is_image and not file.media_type.startswith("image/"):
        raise not_found("image")
    headers = download_headers(file.filename, is_inline=is_image)
    return Response(files.content_of(connection, file_id), headers=headers, media_type=file.media_type)
