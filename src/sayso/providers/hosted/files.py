"""Images and documents in the forms that a provider takes. Sayso never downloads one."""

import base64
from typing import Any

from pydantic_ai import messages as library

from sayso.messages import File
from sayso.providers.errors import unsupported
from sayso.providers.hosted.dialect import Dialect, LibraryLink


def library_file(file: File, dialect: Dialect) -> str | library.BinaryContent | LibraryLink:
    if file.file_ids is not None:
        if file_id := file.file_ids.get(dialect.name) or file.file_ids.get("*"):
            return uploaded(file, file_id, dialect)
        raise unsupported(f"A file reference has no id for {dialect.name}, so the file cannot be found.")
    if file.url is not None:
        if link := dialect.link(file, file.url):
            return link
        raise unsupported(
            f"By URL, {dialect.name} takes only {dialect.takes_by_url}, and Sayso downloads nothing. "
            "Send the file's data."
        )
    data = base64.b64decode(file.base64 or "")
    if file.is_text:
        return data.decode("utf-8-sig", "replace")
    if not file.media_type.startswith(dialect.inline_types):
        raise unsupported(f"The provider {dialect.name} takes no files of the type {file.media_type}.")
    return library.BinaryContent(data, media_type=file.media_type)


def uploaded(file: File, file_id: str, dialect: Dialect) -> library.UploadedFile:
    owner: Any = dialect.model.system
    return library.UploadedFile(file_id, owner, media_type=file.media_type)


def web_link(file: File, url: str) -> library.ImageUrl | library.DocumentUrl | None:
    if not url.startswith(("https://", "http://")):
        return None
    if file.media_type.startswith("image/"):
        return library.ImageUrl(url, media_type=file.media_type)
    if file.media_type == "application/pdf":
        return library.DocumentUrl(url, media_type=file.media_type)
    return None
