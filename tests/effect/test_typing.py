"""What `mypy --strict` makes of the programs in `typed/`."""

import re
import subprocess
import sys
from pathlib import Path

PROGRAMS = sorted(Path(__file__).with_name("typed").glob("*.py"))


def test_mypy_refuses_exactly_the_marked_lines(tmp_path):
    marked = {
        (program.name, str(number), match[1])
        for program in PROGRAMS
        for number, line in enumerate(program.read_text().splitlines(), 1)
        if (match := re.search(r"# refused: (\S+)", line))
    }
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--config-file=",
        f"--cache-dir={tmp_path}",
        *PROGRAMS,
    ]
    report = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2]).stdout
    assert marked
    assert set(re.findall(r"(\w+\.py):(\d+): error: .*\[(\S+)\]$", report, re.MULTILINE)) == marked, report
