"""Turns each form that data may take into one stream of samples."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import chain
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import DataError
from ..ir.model import Model
from ..numerics.format import Array
from .array_files import PICKLED, StoredArray, open_arrays
from .binding import Column, Division, converted, former_keys, keys_for, layout_of, misnamed
from .folders import ARRAY_SUFFIXES, files_in, with_suffix
from .images import IMAGE_SUFFIXES, ImageOptions, ImageReader
from .interface import EntryPoint, has_state
from .limits import check_amount
from .spool import Sample

Found = Iterator[tuple[Sample, str | None]]  # Each sample, and its file if it came from a folder.


class SampleSource:
    def __init__(
        self,
        model: Model,
        interface: list[EntryPoint],
        images: ImageOptions | None,
        warn: Callable[[str], None],
    ) -> None:
        self._model, self._interface, self._warn = model, interface, warn
        self._images = None if images == ImageOptions() else images
        self._has_state = has_state(model)
        self._count = 0
        self._said: set[str] = set()
        self._file: str | None = None
        self._rows: dict[int, list[tuple[Array, ...]]] = {}  # For each entry, its next batch.

    def read(self, data: object) -> Found:
        if callable(data) and not isinstance(data, Iterable):
            data = data()
        if isinstance(data, str | os.PathLike):
            yield from self._path(Path(data))
        elif isinstance(data, Mapping) and self._is_by_signature(data):
            for key, items in data.items():
                for place, item in enumerate(items):
                    yield from self._item((key, item) if key else item, f"sample {place}")
        elif isinstance(data, Mapping):
            yield from self._named(_columns(data, "the data"), "the data", is_one=False)
        elif hasattr(data, "__array__"):
            yield from self._named({"arr_0": _array(data, "the data")}, "the data", is_one=False)
        elif isinstance(data, Iterable) and not isinstance(data, bytes):
            yield from self._iterable(iter(data))
        else:
            raise DataError(
                f"data cannot be of type {type(data).__name__}. Give a path, an array, a dict of "
                "arrays, or an iterable of samples"
            )
        for rows in self._rows.values():
            self._say(f"the last {len(rows)} samples do not fill a batch")
        if self._images:
            self._say("the image options apply only to image files, so they were not used")

    def _is_by_signature(self, data: Mapping[Any, Any]) -> bool:
        """Whether it has an iterable of samples for each signature, or for the key None."""
        inputs = {slot.name for entry in self._interface for slot in entry.inputs}
        keys = {None, *(key for entry in self._interface for key in entry.keys)} - inputs
        return bool(data) and all(
            key in keys and isinstance(data[key], Iterable) and not isinstance(data[key], Mapping)
            for key in data
        )

    def _say(self, warning: str) -> None:
        if warning not in self._said:
            self._said.add(warning)
            self._warn(warning)

    def _path(self, path: Path) -> Found:
        if path.is_dir():
            yield from self._files(files_in(path), path)
        elif path.suffix.lower() in IMAGE_SUFFIXES and path.exists():
            yield from self._pictures([path], path.parent)
        else:
            with open_arrays(path) as columns:
                yield from self._named(columns, str(path), is_one=False)

    def _files(self, files: list[Path], folder: Path) -> Found:
        """Arrays or images. Where there are both, those that serve no input are strays."""
        arrays, pictures = with_suffix(files, ARRAY_SUFFIXES), with_suffix(files, IMAGE_SUFFIXES)
        if not arrays and not pictures:
            raise DataError(f"{folder} holds no samples: no .npz or .npy files, and no images")
        wants_pictures = bool(pictures) and self._images is not None
        samples = iter(()) if wants_pictures else self._arrays(arrays, folder)
        try:
            first = next(samples, None)
        except DataError:
            if len(pictures) < len(arrays):
                raise
            first = None
        if arrays and pictures:
            stray = pictures if first else arrays
            self._say(f"{folder} mixes images and arrays; ignored {len(stray)} such as {stray[0]}")
        if first:
            yield from chain([first], samples)
        elif pictures:
            yield from self._pictures(pictures, folder)

    def _arrays(self, paths: list[Path], folder: Path) -> Found:
        """A file for each input, named after it, or else files of whole samples."""
        stems = {path.stem: path for path in paths if path.suffix.lower() == ".npy"}
        joint = (entry for entry in self._interface if len(entry.inputs) > 1)
        if len(stems) == len(paths) and any(keys_for(entry, stems) for entry in joint):
            with ExitStack() as stack:
                files = {stem: stack.enter_context(open_arrays(stems[stem])) for stem in stems}
                columns = {stem: column for stem in files for column in files[stem].values()}
                yield from self._named(columns, str(folder), is_one=False)
            return
        strays: list[DataError] = []
        for path in paths:
            self._file, before = str(path.relative_to(folder)), self._count
            try:
                yield from self._path(path)
            except DataError as error:
                strays.append(error)
                if self._count > before or 2 * len(strays) > len(paths):
                    raise (error if self._count > before else strays[0]) from None
        for stray in strays:
            self._say(f"skipped a file: {stray}")

    def _pictures(self, paths: list[Path], folder: Path) -> Found:
        reader = ImageReader(self._model, self._interface[0], self._images or ImageOptions())
        self._images = None
        batch: list[Array] = []
        for path in paths:
            try:
                batch.append(reader.read(path))
            except DataError as error:
                self._say(f"{error}; skipped it")
                continue
            if len(batch) == reader.batch:
                yield self._sample(0, [[np.stack(batch)]], False), str(path.relative_to(folder))
                batch.clear()
        if batch:
            self._say(f"the last {len(batch)} images do not fill a batch of {reader.batch}")

    def _iterable(self, items: Iterator[Any]) -> Found:
        takes_text = any(s.tensor.dtype == "string" for e in self._interface for s in e.inputs)
        for place, item in enumerate(items):
            is_path = isinstance(item, os.PathLike) or (isinstance(item, str) and not takes_text)
            if is_path and not place:
                paths = [Path(str(path)).absolute() for path in chain([item], items)]
                if missing := [path for path in paths if not path.is_file()]:
                    raise DataError(f"there is no file {missing[0]}. List files, or give arrays")
                yield from self._files(paths, Path(os.path.commonpath(p.parent for p in paths)))
            else:
                yield from self._item(item, f"sample {place}")

    def _item(self, item: object, origin: str) -> Found:
        """One thing that an iterable gave."""
        key = None
        if isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[0], str):
            key, item = item
        places = self._places(key, origin)
        if isinstance(item, Mapping):
            yield from self._named(_columns(item, origin), origin, True, places)
            return
        entry = self._interface[places[0]]
        values: list[Any] = list(item) if isinstance(item, tuple | list) else [item]
        if len(entry.inputs) == 1 and values and all(map(np.isscalar, values)):
            values = [values]  # Plain numbers, so the list is the input itself.
        formers = [slot.former for slot in entry.inputs if slot.former]
        if entry.former and len(values) == len(entry.former.inputs) > len(formers) == len(
            entry.inputs
        ):
            values = [values[entry.former.inputs.index(slot)] for slot in formers]
        if len(values) != len(entry.inputs):
            raise DataError(
                f"{origin} has {len(values)} array{'s' * (len(values) != 1)}, but the model takes "
                f"{', '.join(map(str, entry.inputs))}. Give a list with one array for each input, "
                "and no labels, or a dict by name"
            )
        columns = [_array(value, origin) for value in values]
        layouts = self._layouts(entry, columns, [origin] * len(columns), True)
        yield from self._samples(places[0], columns, layouts, [origin] * len(columns))

    def _places(self, key: str | None, origin: str) -> list[int]:
        places = [n for n, entry in enumerate(self._interface) if key in (None, *entry.keys)]
        if not places:
            known = ", ".join(repr(entry.key) for entry in self._interface if entry.key) or "none"
            raise DataError(f"{origin} is for the signature {key!r}, but the model has {known}")
        return places

    def _named(
        self,
        columns: Mapping[str, Column],
        origin: str,
        is_one: bool,
        places: list[int] | None = None,
    ) -> Found:
        """Feed every entry that has all its inputs here, in shapes that fit."""
        places = places or self._places(None, origin)
        unused, misfits, is_fed = dict.fromkeys(columns), [], False
        for place in places:
            entry = self._interface[place]
            keys = keys_for(entry, columns)
            if keys is None or (not keys and columns):
                continue
            chosen = [columns[key] for key in keys]
            origins = [origin if key == "arr_0" else f"{key!r} in {origin}" for key in keys]
            try:
                layouts = self._layouts(entry, chosen, origins, is_one)
            except DataError as misfit:
                misfits.append(misfit)
                continue
            meant = {*keys, *former_keys(entry)}
            is_fed, unused = True, {key: None for key in unused if key not in meant}
            yield from self._samples(place, chosen, layouts, origins)
        if not is_fed:
            fed = [self._interface[place] for place in places if self._interface[place].inputs]
            if not fed:
                raise DataError("the model has no inputs. Give [{}] as data to run it once")
            raise misfits[0] if misfits else misnamed(fed, columns, origin)
        if unused:
            self._say(f"ignored {', '.join(map(repr, unused))} in the data: it feeds no input")

    def _layouts(
        self, entry: EntryPoint, columns: list[Column], origins: list[str], is_one: bool
    ) -> list[Division]:
        triples = list(zip(columns, entry.inputs, origins, strict=True))
        for column, _, at in triples:
            if isinstance(column, StoredArray) and column.dtype.hasobject:
                raise DataError(f"{at} {PICKLED}")
        layouts = [layout_of(c.shape, slot, self._has_state, is_one, at) for c, slot, at in triples]
        sizes = [
            f"{layout.samples} sequences of {column.shape[0 if is_one else 1]} steps"
            if layout.is_sequence
            else f"{layout.samples} samples"
            for layout, column in zip(layouts, columns, strict=True)
        ]
        if len(set(sizes)) > 1:
            told = ", ".join(f"{at} has {size}" for at, size in zip(origins, sizes, strict=True))
            raise DataError(f"every input needs as many samples as the others, but {told}")
        for layout, (column, _, at) in zip(layouts, triples, strict=True):
            steps = column.shape[0 if is_one else 1] if layout.is_sequence else 1
            check_amount(layout.samples * steps, prod(column.shape) * 4, at)  # As float32.
            if layout.rows and (left := column.shape[0] % layout.rows):
                self._say(f"the last {left} rows of {at} do not fill a batch of {layout.rows}")
        return layouts

    def _samples(
        self, place: int, columns: list[Column], layouts: list[Division], origins: list[str]
    ) -> Found:
        slots = self._interface[place].inputs
        is_sequence = any(layout.is_sequence for layout in layouts)
        parts = (layout.split(column) for layout, column in zip(layouts, columns, strict=True))
        for values in zip(*parts, strict=True) if columns else [()]:
            if any(layout.is_row for layout in layouts):
                if not (batch := self._batched(place, values, layouts)):
                    continue
                values = batch
            steps = [
                list(map(converted, map(np.asarray, step), slots, origins))
                for step in (zip(*values, strict=True) if is_sequence else [values])
            ]
            yield self._sample(place, steps, is_sequence), self._file

    def _batched(
        self, place: int, values: tuple[Array, ...], layouts: list[Division]
    ) -> tuple[Array, ...] | None:
        """Gathers single samples for a batch size that was fixed, and gives each full batch."""
        slots, rows = self._interface[place].inputs, self._rows.setdefault(place, [])
        rows.append(values)
        sizes = {s.pattern[0] for s, layout in zip(slots, layouts, strict=True) if layout.is_row}
        if len(sizes) > 1 or not all(layout.is_row for layout in layouts):
            raise DataError("single samples fit only some of the inputs; give whole batches")
        if len(rows) not in sizes:
            return None
        columns = zip(slots, *self._rows.pop(place), strict=True)
        return tuple(np.stack([x.reshape(s.pattern[1:]) for x in xs]) for s, *xs in columns)

    def _sample(self, place: int, steps: list[list[Array]], is_sequence: bool) -> Sample:
        self._count += 1
        return Sample(self._count - 1, place, steps, is_sequence)


def _columns(data: Mapping[object, object], origin: str) -> dict[str, Column]:
    """Arrays by name. A dict within the dict holds one signature's."""
    columns: dict[str, Column] = {}
    try:
        items = list(data.items())
    except ValueError as error:  # What `numpy.load` returns reads its file only now.
        raise DataError(f"{origin} cannot be read: {error}. Give the file's path") from None
    for key, value in items:
        if isinstance(value, Mapping):
            columns |= {f"{key}/{name}": inner for name, inner in _columns(value, origin).items()}
        else:
            columns[str(key)] = _array(value, f"{key!r} in {origin}")
    return columns


def _array(value: object, origin: str) -> Array | StoredArray:
    try:
        return np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise DataError(
            f"{origin} is not an array: {error} Give samples of different shapes one by one"
        ) from None
