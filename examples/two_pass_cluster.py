#!/usr/bin/python3
"""Analyses each video of a folder once, and spreads its second passes over Dask workers.

The workers need only FFmpeg, and both folders under the same paths as here.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

from distributed import Client, as_completed
from tqdm import tqdm

from per_title import rung
from program import run_program


def for_rung(command: list[str], height: int, kilobits: int) -> list[bytes]:
    """The printed second pass for one rung, less its output. In FFmpeg the last option counts."""
    filters = [command[command.index("-filter:v") + 1]] if "-filter:v" in command else []
    # Scaling would blend fields. Other video skips yadif, which loses a frame if the size changes.
    filters.append("yadif=deint=interlaced" if "+ildct" in command else "setfield=prog")
    filters += [f"scale=-2:{height}", "format=yuv420p|yuv420p10le"]  # FFmpeg picks by the depth.
    options = ["-filter:v", ",".join(filters), "-flags:v", "-ildct", "-b:v", f"{kilobits}k",
               "-c:a", "aac", "-v", "error"]
    # As bytes, a name that is not UTF-8 reaches the workers too.
    return [os.fsencode(word) for word in command[:-1] + options]


def second_pass(command: list[bytes], scratch: Path, output: Path) -> None:
    """Runs on a worker. One that is lost leaves no half file, and another starts afresh."""
    partial = scratch / f"{uuid.uuid4()}.mp4"
    result = subprocess.run([*command, partial], capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        raise RuntimeError(result.stderr.strip())
    partial.replace(output)


def encode_all(client: Client, args: argparse.Namespace, scratch: Path) -> list[str]:
    """Returns what failed."""
    videos = sorted(path for path in args.videos.resolve().iterdir() if path.is_file())
    failures, jobs = [], {}
    for number, video in enumerate(videos):
        try:
            command = shlex.split(run_program(
                "first-pass", video, "--bitrate", str(max(rate for _, rate in args.rungs)),
                "--preset", args.preset, "--stats", scratch / str(number), "-o", scratch / "a.mp4"))
        except SystemExit as failure:
            failures.append(str(failure))
            continue
        for height, kilobits in args.rungs:
            output = args.folder.resolve() / f"{video.name}-{height}p-{kilobits}k.mp4"
            # Dask runs a lost worker's tasks again elsewhere.
            job = client.submit(second_pass, for_rung(command, height, kilobits), scratch, output,
                                pure=False)
            jobs[job] = output
    for job in tqdm(as_completed(jobs), desc="Encoding", unit="file", total=len(jobs)):
        if job.status != "finished":
            failures.append(f"{jobs[job]}: {job.exception()}")
        job.release()  # Or it would run again if its worker were lost later.
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, help="a folder of videos")
    parser.add_argument("folder", type=Path, help="gets an MP4 file for each video and rung")
    parser.add_argument("--rungs", type=rung, nargs="+", metavar="HEIGHT:KBPS",
                        default=[(720, 3000), (480, 1200), (360, 700)])
    parser.add_argument("--preset", default="medium", help="x264's")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="without it, a local cluster")
    args = parser.parse_args()

    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    try:
        args.folder.mkdir(parents=True, exist_ok=True)
        with (tempfile.TemporaryDirectory(dir=args.folder.resolve(),
                                          ignore_cleanup_errors=True) as scratch,
              Client(args.scheduler) if args.scheduler else Client(**local) as client):
            failures = encode_all(client, args, Path(scratch))
    except OSError as error:
        sys.exit(str(error))
    sys.exit("\n".join(failures) or 0)


if __name__ == "__main__":
    main()
