"""Signatures on approval requests.

A signature only lets a forged history be refused early, with the error that clients expect. It
grants nothing: that takes the stored record.
"""

import base64
import hashlib
import hmac

from sayso import jsontext
from sayso.messages import ToolCall


class Signer:
    def __init__(self, secret: str) -> None:
        self._key = secret.encode(errors="surrogateescape")

    def sign(self, approval_id: str, call: ToolCall) -> str:
        return self._mac(jsontext.encode(["ai-sdk-tool-approval-v1", *_fields(approval_id, call)]))

    def verify(self, approval_id: str, call: ToolCall, signature: str) -> bool:
        # The second form is configurable-agent's. Its pending approvals have no record here, so knowing
        # it lets those conversations go on with a refusal instead of ending in an error.
        forms = (self.sign(approval_id, call), self._mac("\n".join(_fields(approval_id, call)).encode()))
        return any(hmac.compare_digest(form.encode(), signature.encode()) for form in forms)

    def _mac(self, message: bytes) -> str:
        return _base64url(hmac.digest(self._key, message, "sha256"))


def _fields(approval_id: str, call: ToolCall) -> list[str]:
    digest = hashlib.sha256(jsontext.canonical(call.input).encode()).digest()
    return [approval_id, call.provider_id, call.name, _base64url(digest)]


def _base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()
