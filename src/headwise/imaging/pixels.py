"""Arrays of any usual kind as the RGB images that every part expects."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from headwise.arrays import Image
from headwise.errors import HeadwiseError


def as_rgb(array: ArrayLike) -> Image:
    """Contiguous RGB ``uint8`` (height, width, 3), from grey or RGB with or without alpha.

    Floats run from 0 to 1, or to 255. Wider integers are scaled from the fewest bits that hold
    them, since infrared cameras put 10 or 12 bits in 16. Transparent pixels are shown over black.
    """
    pixels = np.asarray(array)
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] > 4 or pixels.size == 0 or pixels.dtype.kind not in "buif":
        raise HeadwiseError(
            f"an image must be numbers shaped (height, width) or (height, width, 1 to 4 channels), "
            f"not {pixels.dtype} shaped {np.shape(array)}"
        )
    has_alpha = pixels.shape[2] in (2, 4)
    colour = _as_bytes(pixels[..., :-1] if has_alpha else pixels)
    if has_alpha:
        alpha = _as_bytes(pixels[..., -1])
        # Screen grabbers leave a fourth channel that is all zero and means nothing.
        if alpha.any() and alpha.min() < 255:
            colour = (colour * alpha[..., None].astype(np.uint16) // 255).astype(np.uint8)
    colour = np.ascontiguousarray(colour)
    return cv2.cvtColor(colour, cv2.COLOR_GRAY2RGB) if colour.shape[2] == 1 else colour


def _as_bytes(values: Image) -> Image:
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind in "bf":
        values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
        if values.max() < 2:  # Resampling overshoots 1 a little.
            values *= 255
        if values.max() < 300:
            return values.round().clip(0, 255).astype(np.uint8)
    spare_bits = max(int(values.max()).bit_length() - 8, 0)
    return np.asarray(values.clip(0, None) // 2**spare_bits, np.uint8)


def fit_into(image: Image, width: int, height: int) -> Image:
    """An RGB image at this size: scaled evenly, centred, and padded with black if its shape differs."""
    if image.shape[:2] == (height, width):
        return image
    scale = min(width / image.shape[1], height / image.shape[0])
    w, h = max(round(image.shape[1] * scale), 1), max(round(image.shape[0] * scale), 1)
    left, top = (width - w) // 2, (height - h) // 2
    fitted = np.zeros((height, width, 3), np.uint8)
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    fitted[top : top + h, left : left + w] = cv2.resize(image, (w, h), interpolation=interpolation)
    return fitted
