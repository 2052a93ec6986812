"""The key `knowledge`."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from sayso.config.auth_settings import PrintableName
from sayso.config.fields import WITHOUT_NUL, KeyProblemError, Name, PositiveCount, Seconds, Section

_MIB = 1024 * 1024


def _collection_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise ValueError("is not a collection's name. Use up to 64 letters, digits, _ and -")
    return name


_Names = Annotated[list[PrintableName], Field(min_length=1)]


class CollectionSettings(Section):
    folder: Annotated[Name, WITHOUT_NUL] | None = None
    """A folder of documents, relative to this file, in place of `uploads`."""
    uploads: bool = False
    """Whether each tenant uploads its own documents, in place of `folder`."""
    description: Annotated[str, Field(max_length=500)] = ""
    """Tells the model what is in it, unless it has `tenants`."""
    tenants: _Names | None = None
    """Who may search it. Default: all."""
    exclude: list[Name] = Field(default_factory=list)
    """Paths in the folder to leave out, written as in `.gitignore`."""
    editors: _Names = Field(default_factory=lambda: ["admin"])
    """The roles that may upload and delete, and so decide what the agent tells everybody in the tenant."""

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.folder and self.uploads:
            raise KeyProblemError("uploads", "cannot stand beside `folder`. Make it a collection of its own")
        if not (self.folder or self.uploads):
            raise KeyProblemError("folder", "is missing. Name a folder, or write `uploads: true`")
        if self.uploads and self.exclude:
            raise KeyProblemError("exclude", "is only for a folder. Remove it")
        return self

    def is_open_to(self, tenant: str) -> bool:
        return self.tenants is None or tenant in self.tenants


class KnowledgeSettings(Section):
    collections: Annotated[
        dict[Annotated[str, AfterValidator(_collection_name)], CollectionSettings], Field(min_length=1)
    ] = Field(default_factory=lambda: {"uploads": CollectionSettings(uploads=True)})
    """The sets of documents, by name."""
    rescan_every: Seconds = 10
    """How often folders are looked at."""
    max_file_bytes: Annotated[PositiveCount, Field(le=256 * _MIB)] = 25 * _MIB
    """The largest document."""
    max_upload_bytes: PositiveCount = 1024 * _MIB
    """The most that one tenant may upload to one collection."""
    read_timeout: Seconds = 60
    """The processor time for reading one file."""
