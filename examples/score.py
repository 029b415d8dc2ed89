"""Print the top-1 accuracy of models on the example's labelled images, by LiteRT alone.

python examples/score.py examples/shapes.tflite examples/shapes.int8.tflite
"""

import sys
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

HERE = Path(__file__).parent


def main(paths: list[str]) -> None:
    images, labels = np.load(HERE / "eval.npz")["image"], np.load(HERE / "labels.npy")
    for path in paths:
        run = Interpreter(path).get_signature_runner()
        answers = [run(image=image)["probabilities"].argmax() for image in images]
        print(f"{path}: {np.mean(answers == labels):.2%} of {len(labels)} images right")


if __name__ == "__main__":
    main(sys.argv[1:])
