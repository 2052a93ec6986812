"""No name that a release had is gone."""

import pytest

from tests.support.public_names import public_names
from tests.support.releases import RELEASES

pytestmark = pytest.mark.sqlite_only("stores nothing")


@pytest.mark.parametrize("listed", sorted(RELEASES.glob("*/names.txt")), ids=lambda path: path.parent.name)
def test_every_released_name_still_exists(listed):
    assert set(listed.read_text().splitlines()) - set(public_names()) == set()
