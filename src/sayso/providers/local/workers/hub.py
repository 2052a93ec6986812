"""Finds a file in the Hugging Face cache, or downloads it there."""

import errno
import io
from typing import Any

import huggingface_hub
from huggingface_hub import constants, errors
from tqdm import tqdm  # type: ignore[import-untyped]

from sayso.providers.local.workers.lifeline import Report, work

_MAX_CAUSE_CHARS = 300


def fetch(order: dict[str, Any], report: Report) -> None:
    repo, file = order["repo"], order["file"]
    try:
        # The cache comes first: a start needs no network, and the model never changes unasked.
        cached = huggingface_hub.try_to_load_from_cache(repo, file)
        report(path=cached if isinstance(cached, str) else _download(repo, file, report))
    except Exception as error:
        report(failure=_explain(error))


def _download(repo: str, file: str, report: Report) -> str:
    # The download itself would try an unreachable hub for half a minute, and then hide the cause.
    url = huggingface_hub.hf_hub_url(repo, file)
    size = huggingface_hub.get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT).size
    report(done=0, size=size)

    class ReportingBar(tqdm):  # type: ignore[misc]
        furthest = 0

        def __init__(self, **options: Any) -> None:
            # Unthrottled, or a download that stalls would go on showing an earlier figure.
            every_update = {"mininterval": 0, "miniters": 1}
            super().__init__(**options | every_update | {"file": io.StringIO(), "disable": False})

        def display(self, *_: object, **__: object) -> None:
            # A download may keep two bars: bytes received and bytes written.
            ReportingBar.furthest = max(ReportingBar.furthest, self.n)
            report(done=ReportingBar.furthest, size=size)

    return huggingface_hub.hf_hub_download(repo, file, tqdm_class=ReportingBar)


def _explain(error: BaseException) -> str:
    if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__
    match error:
        case errors.OfflineModeIsEnabled():
            return "it is not in the cache, and HF_HUB_OFFLINE is set. Unset that"
        case errors.GatedRepoError():
            return "the repository is gated. Accept its terms on its page and set HF_TOKEN"
        case errors.RepositoryNotFoundError():
            return "the repository does not exist or is private. Check the name and HF_TOKEN"
        case errors.RemoteEntryNotFoundError():
            return "the repository has no such file. Check the name"
        case errors.HFValidationError():
            return "no repository can have that name. Check it"
        case errors.HfHubHTTPError():
            return f"the hub answered HTTP {error.response.status_code}. Check the network and HF_TOKEN"
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EACCES | errno.EROFS | errno.ENOTDIR):
            return f"{constants.HF_HUB_CACHE} cannot hold it ({error.strerror}). Point HF_HOME elsewhere"
    cause = str(error).partition("\n")[0][:_MAX_CAUSE_CHARS] or type(error).__name__
    return f"the transfer from {constants.ENDPOINT} failed ({cause}). Check the network"


if __name__ == "__main__":
    work(fetch)
