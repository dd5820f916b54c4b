"""What every script needs: its arguments, other programs, and tables in Markdown."""

import argparse
import os
import resource
import subprocess
import sys
from pathlib import Path
from typing import Sequence

ROOT = Path(__file__).resolve().parents[2]


def argument_parser(description: str | None, cache: bool = False) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("clips", type=Path, help="folder of the clips in tools/footage.toml")
    if cache:
        parser.add_argument("cache", type=Path, help="folder for decoded clips and results; "
                            "empty it after a change to the code that is measured")
    parser.add_argument("--build", type=Path, default=Path("build"), help="build folder")
    return parser


def run(command: Sequence[str | Path], **environment: str) -> subprocess.CompletedProcess[str]:
    """Ends the script if the command fails."""
    result = subprocess.run(
        command, env=os.environ | environment, stdin=subprocess.DEVNULL, capture_output=True,
        text=True,
    )
    if result.returncode != 0:
        sys.exit(f"{command[0]} failed: {result.stderr}")
    return result


def child_cpu_seconds() -> float:
    """The CPU time of all commands that have ended, with all their threads."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)
