"""Runs the project's commands as a user does."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def environment(**variables):
    return {**os.environ, "PYTHONPATH": str(ROOT), **variables}


def run(*words, cwd=None, **variables):
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, cwd=cwd, env=environment(**variables), capture_output=True, text=True, timeout=600)


def refusal(*words, cwd=None):
    """The one line with which `python -m WORDS` fails, which it must do without importing TensorFlow."""
    result = run("-X", "importtime", "-m", *words, cwd=cwd)
    imports = [line for line in result.stderr.splitlines() if line.startswith("import time:")]
    lines = [line for line in result.stderr.splitlines() if not line.startswith("import time:")]
    assert result.returncode != 0
    assert len(lines) == 1, lines
    assert not any(line.endswith(" tensorflow") for line in imports)
    return lines[0]
