"""Reads back what native code printed. The child's standard error is a file open for reading."""

import os
import sys


def printed_since(start: int) -> str:
    sys.stdout.flush()
    os.lseek(2, start, os.SEEK_SET)
    return os.read(2, os.fstat(2).st_size - start).decode(errors="replace").strip()
