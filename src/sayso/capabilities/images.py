"""Generating and viewing images."""

from sayso.capabilities.wiring import Wiring
from sayso.engine.images.service import Images
from sayso.tools.addresses import AddressGuard
from sayso.tools.builtin.images import GenerateImage, ViewImage


async def wire(wiring: Wiring) -> None:
    settings, opened = wiring.settings, wiring.opened
    assert settings.images is not None
    images = Images(settings.images, wiring.store, AddressGuard.of(settings))
    opened.tools += [GenerateImage(images), ViewImage(images)]
