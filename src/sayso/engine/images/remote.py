"""Fetching an image from an address that a model or a service has named."""

import hashlib
from functools import partial

import aiohttp
from sqlalchemy import Connection
from yarl import URL

from sayso.engine.gallery import file_away
from sayso.engine.run import Agent
from sayso.engine.uploads import read_image
from sayso.outbound import USER_AGENT
from sayso.providers.transport import cause_of, read_up_to
from sayso.store import files
from sayso.store.runs import Thread
from sayso.store.store import Transaction
from sayso.telemetry.logs import log
from sayso.tools.addresses import AddressGuard, BlockedAddressError

_SECONDS = 30
_MAX_REDIRECTS = 5
_HEADERS = {"User-Agent": USER_AGENT, "Accept": "image/png, image/jpeg, image/webp, image/gif"}
_NAME_CHARS = 100


class FetchError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


async def keep_remote_image(agent: Agent, thread: Thread, url: str) -> files.StoredFile:
    """A thread fetches each address once, so the id follows from the two."""
    file_id = f"file_{hashlib.sha256(f'{thread.id} {url}'.encode(errors='replace')).hexdigest()[:37]}"
    if known := await agent.store.read(partial(_stored, file_id)):
        return known
    settings = agent.config.settings
    upload = await read_image(await fetch(AddressGuard.of(settings), url, settings.files.max_bytes))
    log.info("remote image fetched", threadId=thread.id, host=URL(url).raw_host)
    stem = URL(url).name.partition(".")[0][:_NAME_CHARS]
    name = f"{stem if stem and stem.isprintable() else 'image'}.{upload.media_type.removeprefix('image/')}"

    def keep(transaction: Transaction) -> files.StoredFile:
        return _stored(file_id, transaction.connection) or file_away(
            transaction, thread.tenant, thread.owner, name, upload, thread.id, file_id
        )

    return await agent.store.transact(keep)


def _stored(file_id: str, connection: Connection) -> files.StoredFile | None:
    return files.files.find(connection, file_id)


async def fetch(guard: AddressGuard, url: str, max_bytes: int) -> bytes:
    """Without cookies or a referrer. The guard judges each redirect too."""
    try:
        async with (
            guard.session(aiohttp.ClientTimeout(total=_SECONDS)) as session,
            session.get(_checked(url), headers=_HEADERS, max_redirects=_MAX_REDIRECTS + 1) as response,
        ):
            if response.status != 200:
                raise FetchError("fetch_failed", f"The image's server answered HTTP {response.status}.")
            if len(data := await read_up_to(response.content, max_bytes + 1)) > max_bytes:
                raise FetchError("too_large", f"The image is over {max_bytes} bytes.")
            return data
    except BlockedAddressError as error:
        raise FetchError(error.code, str(error)) from None
    except TimeoutError:
        raise FetchError("timeout", f"The image did not arrive within {_SECONDS} s.") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise FetchError("fetch_failed", f"The image cannot be fetched ({cause_of(error)}).") from None


def _checked(url: str) -> URL:
    try:
        if (parsed := URL(url)).scheme in ("http", "https") and parsed.raw_host and parsed.port:
            return parsed
    except ValueError:
        pass
    raise FetchError("invalid_request", "url must be an absolute http or https URL.")
