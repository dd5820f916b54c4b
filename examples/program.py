"""Runs the cllookahead program."""

import os
import shutil
import subprocess
import sys
from pathlib import Path


def run_program(verb: str, video: Path, *options: str | Path) -> str:
    """What it prints for the first video stream, which GStreamer takes too. Exits if it fails."""
    # The program of the build whose plugins are in use comes before an installed one.
    builds = [os.path.join(plugins, "../tools/cllookahead")
              for plugins in os.environ.get("GST_PLUGIN_PATH", "").split(":") if plugins]
    program = shutil.which("cllookahead", path=":".join([*builds, *os.get_exec_path()]))
    if not program:
        sys.exit("The cllookahead program is missing; docs/installation.md says how to build it.")
    result = subprocess.run([program, verb, video.absolute(), "--stream", "0", *options],
                            stdout=subprocess.PIPE)
    if result.returncode != 0:
        sys.exit(f"{video}: It could not be analysed.")
    return os.fsdecode(result.stdout)
