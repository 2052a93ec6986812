"""Image files, made on the spot."""

import io

from PIL import Image


def picture(kind="PNG", size=(40, 20), mode="RGB", **options):
    Image.new(mode, size).save(encoded := io.BytesIO(), kind, **options)
    return encoded.getvalue()


def opened(data):
    (image := Image.open(io.BytesIO(data))).load()
    return image
