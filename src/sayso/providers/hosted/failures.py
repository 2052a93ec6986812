"""Whatever the libraries raise, as a `ModelError`. Their own messages hold bodies, and are not passed on."""

from collections.abc import Iterator

from pydantic_ai import exceptions as library

from sayso.providers import errors
from sayso.providers.errors import ModelError
from sayso.providers.hosted.exchange import Exchange
from sayso.telemetry.redaction import REDACTED

_MAX_CAUSES = 16


def model_error(error: Exception, exchange: Exchange) -> ModelError:
    # One of Sayso's own, raised below an SDK, may come back wrapped.
    for cause in _causes(error, implied=False):
        if isinstance(cause, ModelError):
            return cause
    failure = _after_sending(error, exchange) if exchange.was_sent else _before_sending(error)
    failure.overflow |= isinstance(error, library.ModelContextWindowExceededError)
    if exchange.token:
        failure.args = (str(failure).replace(exchange.token, REDACTED),)
    return failure


def _before_sending(error: Exception) -> ModelError:
    if isinstance(error, library.UserError):
        return errors.unsupported(str(error))
    return errors.unsupported(f"The request cannot be put in this provider's terms ({type(error).__name__}).")


def _after_sending(error: Exception, exchange: Exchange) -> ModelError:
    if exchange.status is None:
        return errors.unreachable(f"{exchange.origin} ({_connection_fault(error)})")
    if exchange.status >= 300:
        failure = errors.http_error(exchange.status, errors.decoded(exchange.error_body), exchange.headers)
        if failure.retry_after is None:
            # Gemini names the wait in its body, where the library finds it.
            failure.retry_after = getattr(error, "retry_after", None)
        return failure
    if isinstance(error, library.ModelConnectionError | library.ModelEmptyResponseError):
        return errors.cut_off()
    if isinstance(error, library.ModelAPIError) and error.in_stream:
        body = error.body if isinstance(error.body, dict) else {"message": error.message}
        # botocore wraps the error in a map of its own.
        return errors.in_stream_error(body.get("Error", body))
    return ModelError(
        f"The model provider's answer cannot be read ({type(error).__name__}). Check model.baseUrl."
    )


def _connection_fault(error: Exception) -> str:
    for cause in _causes(error, implied=True):
        if fault := errors.network_fault(cause):
            return fault
    return "timed out" if isinstance(error, library.ModelTimeoutError) else "the connection was lost"


def _causes(error: BaseException | None, *, implied: bool) -> Iterator[BaseException]:
    for _ in range(_MAX_CAUSES):
        if error is None:
            return
        yield error
        error = error.__cause__ or (error.__context__ if implied else None)
