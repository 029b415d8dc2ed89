"""Image files as samples: upright, resized to the input, and normalized as the user says."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..errors import DataError
from ..ir.model import Model
from ..numerics.format import Array
from .interface import EntryPoint
from .normalization import stated_normalization
from .scaling import Scaling

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_SAMPLE_FORMAT, _UNSIGNED, _SIGNED = 339, (1,), (2,)  # A TIFF tag, and two of its values.


@dataclass(frozen=True)
class ImageOptions:
    """`input = (pixel * scale - mean) / std`, for pixels from 0 to 255.

    `mean` and `std` are one number, or one per channel in the model's `order`: rgb or bgr. If none
    of the three numbers is given, they come from the model's metadata. They scale tables and
    audio too.
    """

    scale: float | None = None
    mean: float | Sequence[float] | None = None
    std: float | Sequence[float] | None = None
    order: str = "rgb"

    @property
    def gives_scaling(self) -> bool:
        return any(number is not None for number in (self.scale, self.mean, self.std))


class ImageReader:
    def __init__(
        self, model: Model, entry: EntryPoint, options: ImageOptions, warn: Callable[[str], None]
    ) -> None:
        slot = entry.inputs[0] if len(entry.inputs) == 1 else None
        pattern = () if slot is None else (*slot.pattern, 1) if slot.rank == 3 else slot.pattern
        if slot is None or len(pattern) != 4 or not _MODES.keys() & {pattern[1], pattern[3]}:
            raise DataError(
                "images need a model with one input of shape [batch, height, width, channels] or "
                f"[batch, height, width], but this one takes {', '.join(map(str, entry.inputs))}. "
                "Give arrays in an .npz file"
            )
        if options.order.lower() not in ("rgb", "bgr"):
            raise DataError(f"the channel order is {options.order!r}; give rgb or bgr")
        self._warn, self._is_flat = warn, slot.rank == 3
        self._is_planar = pattern[3] not in _MODES
        _, first, second, third = pattern
        sizes = (second, third, first) if self._is_planar else (first, second, third)
        self._height, self._width, self._channels = sizes
        self._is_bgr = options.order.lower() == "bgr" and self._channels > 1
        scale, mean, std = options.scale, options.mean, options.std
        if not options.gives_scaling and slot.is_real:
            stated = stated_normalization(model, entry.graph, slot.port)
            if stated is None:
                raise DataError(
                    "the model does not say how pixels are scaled, and a wrong guess would ruin "
                    "it. Give --scale 1 for 0..255, --scale 1/255 for 0..1, --mean 127.5 "
                    "--std 127.5 for -1..1, or whatever the model was trained with"
                )
            mean, std = stated.mean.tolist(), stated.std.tolist()
        self._scaling = Scaling.of(scale, mean, std, self._channels)

    def read(self, path: Path) -> Array:
        """One image in the input's layout, without the batch dimension."""
        pixels = self._pixels(path)
        if self._is_bgr:
            pixels = pixels[..., [2, 1, 0, 3][: self._channels]]
        values = self._scaling.applied(pixels)
        if self._is_flat:
            return values[..., 0]
        return np.moveaxis(values, -1, 0) if self._is_planar else values

    def _pixels(self, path: Path) -> Array:
        from PIL import Image

        try:
            with Image.open(path) as file:
                if getattr(file, "is_animated", False) and file.format != "MPO":
                    self._warn(f"only the first frame of each {file.format} file is used")
                image = _decoded(file, _MODES[self._channels])
        except Exception as error:  # Each of Pillow's decoders fails in ways of its own.
            raise DataError(f"{path} cannot be read as an image ({error})") from None
        width = self._width if self._width > 0 else image.width
        height = self._height if self._height > 0 else image.height
        resized = image.resize((width, height), Image.Resampling.BILINEAR)
        pixels = np.asarray(resized, np.float32).reshape(height, width, -1)
        if image.mode == "F":
            pixels = pixels.repeat(self._channels, axis=-1)
            pixels[..., 3:] = 255  # Opaque.
        return pixels


def _decoded(file: "Picture", mode: str) -> "Picture":
    """Upright and in `mode`, or in mode F if it holds measurements that 8 bits would lose."""
    from PIL import Image, ImageOps

    sample_format = getattr(file, "tag_v2", {}).get(_SAMPLE_FORMAT, _UNSIGNED)
    image = ImageOps.exif_transpose(file)
    if image.mode.startswith("I;16") or (image.mode == "I" and file.format in ("PNG", "PPM")):
        # Pillow would clip 16-bit grey, not scale it.
        image = Image.fromarray(np.round(np.asarray(image) / 257).astype(np.uint8))
    elif image.mode in ("F", "I") or (image.mode == "L" and sample_format == _SIGNED):
        values = np.asarray(image)
        if file.format == "TIFF" and image.mode != "F":  # Pillow has one sign for each width.
            values = values.view(f"{'i' if sample_format == _SIGNED else 'u'}{values.itemsize}")
        return Image.fromarray(values.astype(np.float32))
    return (image.convert("RGBA") if image.mode == "P" else image).convert(mode)
