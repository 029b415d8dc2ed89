"""Gives back the memory of a file that a library has mapped and is done reading."""

import ctypes
import mmap
import sys
from pathlib import Path


def release(path: Path) -> None:
    """Pages that are read again come back. Only Linux says where a file is mapped."""
    if sys.platform != "linux" or not hasattr(mmap, "MADV_DONTNEED"):
        return
    madvise, name = ctypes.CDLL(None).madvise, bytes(path.resolve())
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        span, access, *_, mapped = line.split(maxsplit=5)
        if mapped == name and access == b"r--s":
            start, stop = (int(address, 16) for address in span.split(b"-"))
            madvise(ctypes.c_void_p(start), ctypes.c_size_t(stop - start), mmap.MADV_DONTNEED)
