"""SQNR and size under the recipes for weights, beside AI Edge Quantizer's.

python benchmarks/weights.py [FOLDER...]
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import (
    FAILS,
    Case,
    apart,
    failure_of,
    ours,
    parser_of_cases,
    peer,
    print_table,
    run,
    scratch,
)

from scoring import score

# For each of the peer's recipes, ours and whether it is given data.
RECIPES = {
    "dynamic_wi8_afp32": [("dynamic", False)],
    "dynamic_wi4b32_afp32": [("int4", False), ("int4", True)],
}


def measured(case: Case, model: Path) -> tuple[str, int]:
    """Its decibels and its bytes."""
    return f"{apart(score, case.model, model, case.eval).sqnr_db:.1f}", model.stat().st_size


def measured_peer(case: Case, mode: str, output: Path) -> tuple[str, int | None]:
    if failure := failure_of(peer("aeq", mode, case.model, output)):
        return failure, None
    try:
        return measured(case, output)
    except (RuntimeError, ValueError):  # The result does not run.
        return FAILS, None


def rows(cases: Sequence[Case], output: Path) -> Iterator[list[object]]:
    for case in cases:
        for mode, recipes in RECIPES.items():
            peer_sqnr, peer_size = measured_peer(case, mode, output)
            for recipe, has_data in recipes:
                data: list[str | Path] = ["--data", case.calib] if has_data else []
                run(ours(case.model, output, "--recipe", recipe, *data))
                sqnr, size = measured(case, output)
                ratio = f"{size / peer_size:.3f}" if peer_size else "-"
                yield [case.name, f"`{recipe}`" + " with data" * has_data, sqnr, peer_sqnr, ratio]


if __name__ == "__main__":
    cases = parser_of_cases(__doc__).parse_args().cases
    with scratch() as folder:
        heading = "Model", "Recipe", "dB", "AEQ's", "Size to AEQ's"
        print_table(heading, rows(cases, folder / "out.tflite"))
