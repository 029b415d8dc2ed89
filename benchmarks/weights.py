"""SQNR and size under the recipes for weights, beside AI Edge Quantizer's.

python benchmarks/weights.py
"""

from collections.abc import Iterator
from pathlib import Path

from harness import case, judge, ours, peer, print_table, run, scratch

MODELS = "minilm", "smollm2"
# Our recipe, whether it is given data, and the peer's recipe.
RECIPES = [
    ("dynamic", False, "dynamic_wi8_afp32"),
    ("int4", False, "dynamic_wi4b32_afp32"),
    ("int4", True, "dynamic_wi4b32_afp32"),
]


def rows(output: Path) -> Iterator[list[object]]:
    for name in MODELS:
        model, calib = case(name)[:2]
        rivals = {}
        for mode in {mode for _, _, mode in RECIPES}:
            run(peer("aeq", mode, model, output))
            rivals[mode] = judge(case(name), output)
        for recipe, has_data, mode in RECIPES:
            data: list[str | Path] = ["--data", calib] if has_data else []
            run(ours(model, output, "--recipe", recipe, *data))
            own, other = judge(case(name), output), rivals[mode]
            figures = own["sqnr_db"], other["sqnr_db"], f"{own['bytes'] / other['bytes']:.3f}"
            yield [name, f"`{recipe}`" + " with data" * has_data, *figures]


if __name__ == "__main__":
    with scratch() as folder:
        heading = "Model", "Recipe", "dB", "AEQ's", "Size to AEQ's"
        print_table(heading, rows(folder / "out.tflite"))
