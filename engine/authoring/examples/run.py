"""Runs the examples beside rules and entries, and compares their snapshots."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from difflib import unified_diff
from itertools import groupby
from pathlib import Path

from ...errors import QRewriteError, RequestError
from ...language.loader import BUILTIN, is_builtin
from ...language.schema import Rule
from ...language.source import unknown
from ...pipeline.saving import replacing
from ...rewrite.builtins.lists import glob
from ...rewrite.checking.loading import load_program
from ...runtime.runner import Runner
from .checker import ExampleChecker, ExampleReport
from .conditions import unrefuted
from .listing import NamedExample, cases
from .snapshots import SUFFIX, alike, in_format_of

PASSED, WRITTEN, FAILED, REMOVED = "passed", "written", "failed", "removed"


@dataclass(frozen=True)
class ExampleResult:
    name: str
    status: str  # passed, failed, written (its snapshot) or removed (a stale snapshot)
    place: str  # `file.yaml:line`, or a stale snapshot's path.
    problems: list[str] = field(default_factory=list)
    sqnr: dict[str, float] = field(default_factory=dict)  # By precision, on the worst runtime.
    # On a rule's last example: the conditions of its `when` that are false in none of them.
    unrefuted: list[str] = field(default_factory=list)


def run_examples(
    rules: str | os.PathLike[str],
    names: Iterable[str] = (),
    *,
    update: bool = False,
    snapshots: str | os.PathLike[str] | None = None,
    on_result: Callable[[ExampleResult], None] = lambda _: None,
) -> list[ExampleResult]:
    """Run the examples in `rules`, but not those of the built-in rules that it extends.

    `names` are rules, operators or examples, and may hold `*`. With `update`, the snapshots of
    examples that pass are written, and stale ones are removed.
    """
    program, results = load_program(rules), list[ExampleResult]()
    is_whole = is_builtin(rules)
    own = [case for case in cases(program.rules) if is_whole or not case.is_installed]
    chosen = _chosen(own, names := tuple(names))
    folder = Path(snapshots) if snapshots else _snapshot_folder(rules)
    with Runner(threads=1) as runner:
        checker = ExampleChecker(program, runner)
        for _, siblings in groupby(chosen, key=lambda case: case.subject):
            for result in _run_siblings(checker, list(siblings), folder, update):
                results.append(result)
                on_result(result)
    for path in _stale(folder, own) if folder and not names else ():
        results.append(_retire(path, update))
        on_result(results[-1])
    return results


def _chosen(own: list[NamedExample], names: tuple[str, ...]) -> list[NamedExample]:
    def is_named(case: NamedExample, patterns: tuple[str, ...]) -> bool:
        return glob(case.name, patterns) or glob(case.subject, patterns)

    for name in names:
        if not any(is_named(case, (name,)) for case in own):
            raise RequestError(unknown("example", name, {case.subject for case in own}))
    return [case for case in own if not names or is_named(case, names)]


def _snapshot_folder(rules: str | os.PathLike[str]) -> Path | None:
    """Files in one folder each get their own, so that none sees another's snapshots as stale."""
    path = Path(rules)
    if rules == BUILTIN:
        return None
    return path / "snapshots" if path.is_dir() else path.with_suffix(".snapshots")


def _run_siblings(
    checker: ExampleChecker, siblings: list[NamedExample], folder: Path | None, update: bool
) -> Iterator[ExampleResult]:
    """Runs examples of one rule or entry."""
    owner, refuted = siblings[0].owner, set[str]()
    for count, case in enumerate(siblings, 1):
        try:
            trial = checker.run(case)
        except QRewriteError as error:
            trial = ExampleReport(problems=[str(error)])
        refuted |= trial.refuted
        result = _compared(case, trial, folder, update)
        if isinstance(owner, Rule) and count == len(owner.examples):
            result = replace(result, unrefuted=unrefuted(owner, refuted))
        yield result


def _compared(
    case: NamedExample, trial: ExampleReport, folder: Path | None, update: bool
) -> ExampleResult:
    status, problems = FAILED if trial.problems else PASSED, trial.problems
    if folder and not problems:
        path = folder / f"{case.name}{SUFFIX}"
        stored = path.read_text("utf-8-sig", "replace") if path.exists() else ""
        found = trial.snapshot if update else in_format_of(stored, trial.snapshot)
        if alike(stored, found):
            pass
        elif update:
            folder.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft:
                draft.write_text(trial.snapshot, "utf-8", newline="\n")
            status = WRITTEN
        else:
            status, problems = FAILED, [_difference(path, stored, found)]
    return ExampleResult(case.name, status, case.place, problems, trial.sqnr)


def _difference(path: Path, stored: str, found: str) -> str:
    lines = unified_diff(stored.splitlines(), found.splitlines(), lineterm="", n=2)
    heading = f"{path} {'differs' if stored else 'is missing'}; if this is right, add --update"
    return "\n".join([heading, *list(lines)[2:]])


def _stale(folder: Path, own: list[NamedExample]) -> list[Path]:
    names = {case.name for case in own}
    return [path for path in sorted(folder.glob(f"*{SUFFIX}")) if path.stem not in names]


def _retire(path: Path, update: bool) -> ExampleResult:
    if not update:
        problem = "no example has this snapshot any more; --update removes it"
        return ExampleResult(path.stem, FAILED, str(path), [problem])
    path.unlink()
    return ExampleResult(path.stem, REMOVED, str(path))
