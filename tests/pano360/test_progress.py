import sys
import time

import pytest

from pano360.support.progress import progress


@pytest.mark.parametrize("terminal", [True, False])
def test_a_bar_moves_on_a_terminal_and_stays_out_of_a_short_log(terminal, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr("pano360.support.progress._draws_bars", True)
    for _ in progress("Work", 6, range(6)):
        time.sleep(0.25)
    assert ("Work" in capsys.readouterr().err) == terminal
