"""The tests' view of `ledger_server.py`."""

import sys
from pathlib import Path

from tests.support.shop import Shop

SERVER = str(Path(__file__).with_name("ledger_server.py"))


class LightShop(Shop):
    def config(self, **overrides):
        return super().config(command=sys.executable, args=[SERVER, str(self.path)], **overrides)
