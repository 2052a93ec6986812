"""Tool calls on their way from a provider, and their ids on the way back."""

import hashlib
import re
from collections import Counter

from sayso import jsontext
from sayso.ids import new_id
from sayso.messages import ProviderOptions, ToolCall
from sayso.providers.offer import Offer

# A client's next request carries the arguments several levels down, and must still be within bounds.
MAX_ARGUMENT_DEPTH = 64


class CallReader:
    """Makes the calls of one reply."""

    def __init__(self, offer: Offer) -> None:
        self._offer = offer
        self._provider_ids: set[str] = set()

    def read(
        self,
        provider_id: str,
        name_on_wire: str,
        arguments: str,
        options: ProviderOptions | None = None,
        *,
        cut_off: bool = False,
    ) -> ToolCall:
        """`cut_off` says that the output limit ended the reply here, so empty arguments are missing ones."""
        call_id = new_id("call")
        provider_id = jsontext.mend_text(provider_id)
        # Clients match results and approvals by this id, so within one reply it has to be distinct.
        if not provider_id or provider_id in self._provider_ids:
            provider_id = call_id
        self._provider_ids.add(provider_id)
        name = self._offer.real_name(jsontext.mend_text(name_on_wire))
        try:
            value = jsontext.loads(arguments.strip() or ("" if cut_off else "{}"), MAX_ARGUMENT_DEPTH)
        except jsontext.InvalidJsonError:
            value = None
        if isinstance(value, dict):
            return ToolCall(call_id, provider_id, name, value, provider_options=options)
        return ToolCall(call_id, provider_id, name, {}, jsontext.mend_text(arguments), options)


class WireIds:
    """The ids of one request, for a provider that wants them distinct and of a certain form.

    An id depends only on the calls before it, so the prompt's prefix stays the same from step to step.
    """

    def __init__(self, legal: re.Pattern[str]) -> None:
        self._legal = legal
        self._uses: Counter[str] = Counter()
        self._by_call: dict[str, str] = {}

    def of(self, call: ToolCall) -> str:
        if call.id not in self._by_call:
            wanted = call.provider_id
            self._uses[wanted] += 1
            if self._uses[wanted] > 1 or not self._legal.fullmatch(wanted):
                # Nine letters and digits suit every provider.
                wanted = hashlib.sha256(f"{self._uses[wanted]} {wanted}".encode()).hexdigest()[:9]
            self._by_call[call.id] = wanted
        return self._by_call[call.id]
