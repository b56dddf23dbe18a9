"""List the models."""

from pano360.support.command import Parser, run
from zoo.models.registry import MODELS


def main() -> None:
    Parser(prog="python -m zoo", description=__doc__).parse_args()
    rows = [("Model", "Task", "Weights", "What it is")]
    rows += [(e.name, e.task.name, "shipped" if e.weights else "train it", e.summary) for e in MODELS.values()]
    for name, task, weights, summary in rows:
        print(f"{name:21}{task:14}{weights:10}{summary}")


if __name__ == "__main__":
    run(main)
