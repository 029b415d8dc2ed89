"""Audio files as recordings, with values from -1 to 1."""

from collections.abc import Callable
from pathlib import Path

from ..errors import DataError
from ..numerics.format import Array
from . import limits
from .windows import Columns, chosen_columns


class AudioReader:
    """Nothing is resampled, so every file must have the rate of the first."""

    def __init__(self) -> None:
        self._first: tuple[Path, int] | None = None

    def read(
        self,
        path: Path,
        columns: Columns,
        takes: Callable[[int], bool],
        warn: Callable[[str], None],
    ) -> Array:
        """Channels that the model has no axis for are mixed to one, unless some are chosen."""
        steps, rate = _decoded(path)
        first, first_rate = self._first = self._first or (path, rate)
        if rate != first_rate:
            raise DataError(
                f"{path} is sampled at {rate} Hz and {first} at {first_rate} Hz. "
                "Resample them all to the rate that the model was trained on"
            )
        channels = steps.shape[1]
        if columns:
            return steps[:, chosen_columns(columns, [""] * channels, path)]
        if channels > 1 and not takes(channels):
            warn(f"audio with {channels} channels was mixed to one; --columns 1 takes the first")
            steps = steps.mean(axis=1, keepdims=True)
        return steps


def _decoded(path: Path) -> tuple[Array, int]:
    import soundfile

    try:
        with path.open("rb") as stream, soundfile.SoundFile(stream) as file:
            if file.frames * file.channels * 4 > limits.MAX_WHOLE_BYTES:
                raise DataError(
                    f"{path} decodes to over the limit of {limits.MAX_WHOLE_BYTES >> 30} GiB. "
                    "Give a part of it"
                )
            steps, rate = file.read(dtype="float32", always_2d=True), file.samplerate
    except (OSError, soundfile.LibsndfileError) as error:
        reason = error.strerror if isinstance(error, OSError) else error.error_string
        raise DataError(
            f"{path} cannot be read as audio ({reason}). Save it again as WAV"
        ) from None
    if not len(steps):
        raise DataError(f"{path} holds no sound. Remove it")
    return steps, rate
