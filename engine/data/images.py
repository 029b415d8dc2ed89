"""Image files as samples: upright, resized to the input, and normalized as the user says."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import DataError
from ..ir.model import Model
from ..numerics.format import Array
from .interface import EntryPoint
from .normalization import stated_normalization

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}


@dataclass(frozen=True)
class ImageOptions:
    """`input = (pixel * scale - mean) / std`, for pixels from 0 to 255.

    `mean` and `std` are one number, or one per channel in the model's `order`: rgb or bgr. If none
    of the three numbers is given, they come from the model's metadata.
    """

    scale: float | None = None
    mean: float | Sequence[float] | None = None
    std: float | Sequence[float] | None = None
    order: str = "rgb"


class ImageReader:
    def __init__(self, model: Model, entry: EntryPoint, options: ImageOptions) -> None:
        slot = entry.inputs[0] if len(entry.inputs) == 1 else None
        if slot is None or slot.rank != 4 or not _MODES.keys() & {slot.pattern[1], slot.pattern[3]}:
            raise DataError(
                "images need a model with one input of shape [batch, height, width, channels], but "
                f"this one takes {', '.join(map(str, entry.inputs))}. Give arrays in an .npz file"
            )
        if options.order.lower() not in ("rgb", "bgr"):
            raise DataError(f"the channel order is {options.order!r}; give rgb or bgr")
        self.batch = max(slot.pattern[0], 1)
        self._is_planar = slot.pattern[3] not in _MODES
        _, first, second, third = slot.pattern
        sizes = (second, third, first) if self._is_planar else (first, second, third)
        self._height, self._width, self._channels = sizes
        self._is_bgr = options.order.lower() == "bgr" and self._channels > 1
        scale, mean, std = options.scale, options.mean, options.std
        if scale is None and mean is None and std is None and slot.is_real:
            stated = stated_normalization(model, entry.graph, slot.port)
            if stated is None:
                raise DataError(
                    "the model does not say how pixels are scaled, and a wrong guess would ruin "
                    "it. Give --scale 1 for 0..255, --scale 1/255 for 0..1, --mean 127.5 "
                    "--std 127.5 for -1..1, or whatever the model was trained with"
                )
            mean, std = stated.mean.tolist(), stated.std.tolist()
        self._scale = self._per_channel("scale", scale, 1)
        self._mean = self._per_channel("mean", mean, 0)
        self._std = self._per_channel("std", std, 1)

    def _per_channel(self, name: str, given: float | Sequence[float] | None, neutral: int) -> Array:
        values = np.asarray(neutral if given is None else given, np.float32).reshape(-1)
        if values.size not in (1, self._channels):
            raise DataError(
                f"the image {name} has {values.size} values; give one, or one for each of the "
                f"model's {self._channels} channels"
            )
        if not np.isfinite(values).all() or (neutral and not values.all()):
            raise DataError(f"the image {name} cannot be {given}")
        return values

    def read(self, path: Path) -> Array:
        """One image in the input's layout, without the batch dimension."""
        pixels = self._pixels(path)
        if self._is_bgr:
            pixels = pixels[..., [2, 1, 0, 3][: self._channels]]
        values: Array = (pixels * self._scale - self._mean) / self._std
        return np.moveaxis(values, -1, 0) if self._is_planar else values

    def _pixels(self, path: Path) -> Array:
        from PIL import Image, ImageOps

        try:
            with warnings.catch_warnings(action="ignore"), Image.open(path) as file:
                image = ImageOps.exif_transpose(file)
            if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it.
                image = Image.fromarray(np.round(np.asarray(image) / 257).astype(np.uint8))
            image = image.convert("RGBA") if image.mode == "P" else image
            image = image.convert(_MODES[self._channels])
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise DataError(f"{path} cannot be read as an image ({error})") from None
        width = self._width if self._width > 0 else image.width
        height = self._height if self._height > 0 else image.height
        resized = image.resize((width, height), Image.Resampling.BILINEAR)
        return np.asarray(resized, np.float32).reshape(height, width, self._channels)
