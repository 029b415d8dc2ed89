"""The zip of label files and vocabularies that may follow a model."""

from __future__ import annotations

from copy import copy
from typing import TYPE_CHECKING, BinaryIO

from .faults import MAX_ATTACHED_BYTES, FileError, LimitError
from .source import Source

if TYPE_CHECKING:
    from zipfile import ZipInfo

_END_MAGIC, _END_SIZE, _MAX_COMMENT = b"PK\x05\x06", 22, 0xFFFF


def read_attachments(source: Source) -> list[tuple[ZipInfo, bytes]]:
    if not _ends_in_zip(source.data):
        return []
    import lzma
    import zipfile
    import zlib

    damage = zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError
    try:
        with source.open() as file, zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            if sum(max(one.file_size, one.compress_size) for one in members) > MAX_ATTACHED_BYTES:
                raise LimitError(f"its attached files exceed {MAX_ATTACHED_BYTES >> 20} MiB")
            return [(member, archive.open(member).read(member.file_size)) for member in members]
    except (*damage, RuntimeError, ValueError, OverflowError) as error:
        raise FileError(f"the zip of attached files cannot be read ({error})") from None


def write_attachments(members: list[tuple[ZipInfo, bytes]], file: BinaryIO) -> None:
    """Write the zip afresh, because its offsets count from the start of the model."""
    if members:
        import zipfile

        with zipfile.ZipFile(file, "w") as archive:
            for member, content in members:
                archive.writestr(copy(member), content)


def _ends_in_zip(data: memoryview) -> bool:
    """Weights may hold the magic by chance, so the closing record must reach the file's end."""
    _, magic, rest = bytes(data[-_END_SIZE - _MAX_COMMENT :]).rpartition(_END_MAGIC)
    comment = int.from_bytes(rest[16:18], "little")
    return bool(magic) and len(magic + rest) == _END_SIZE + comment
