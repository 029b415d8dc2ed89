"""The flags that say how tables and audio become samples."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from ..data.windows import RecordingOptions


def _flag(flag: str, metavar: str, help: str) -> Any:
    return Option(flag, metavar=metavar, help=help, show_default=False)


@dataclass(kw_only=True)
class RecordingFlags:
    columns: Annotated[
        str | None,
        _flag("--columns", "A,B", "For tables and audio: names, numbers from 1, or 2-4."),
    ] = None
    window: Annotated[
        int | None, _flag("--window", "N", "Rows to a sample. The default fills the input.")
    ] = None
    hop: Annotated[
        int | None, _flag("--hop", "N", "Rows from one window to the next. The default is all.")
    ] = None
    decimal: Annotated[
        str | None, _flag("--decimal", "MARK", "For tables that leave it open: . or ,")
    ] = None

    def parsed(self) -> "RecordingOptions":
        from ..data.windows import RecordingOptions

        return RecordingOptions(self.columns or (), self.window, self.hop, self.decimal)
