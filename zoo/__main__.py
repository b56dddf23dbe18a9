"""List the models."""

from pano360.support.command import Parser, run
from zoo.models.defaults import SALIENCY_MODEL, VIEW_MODEL
from zoo.models.registry import MODELS, installed


def main() -> None:
    Parser(prog="python -m zoo", description=__doc__).parse_args()
    rows = [("Model", "Task", "Weights", "What it is")]
    for entry in MODELS.values():
        summary = entry.summary + ("; the default" if entry.name in (VIEW_MODEL, SALIENCY_MODEL) else "")
        rows.append(
            (
                entry.name,
                entry.spec.task.name if entry.spec else "",
                "shipped" if entry.weights else "train it",
                summary,
            )
        )
    rows += [(name, "", "train it", f"From {point.value}") for name, point in installed().items() if name not in MODELS]
    for name, task, weights, summary in rows:
        print(f"{name:20} {task:14}{weights:10}{summary}")


if __name__ == "__main__":
    run(main)
