#!/usr/bin/python3
"""Analyses each video of a folder once, and spreads its second passes over Dask workers.

The workers need only FFmpeg, and both folders under the same paths as here.
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

from distributed import Client, as_completed
from tqdm import tqdm

from video_pipeline import VideoPipeline, rung


def analyse(video: Path, stats: Path, preset: str, kilobits: int) -> list[str]:
    """Writes the first pass's files, and returns the options that FFmpeg needs with them."""
    # Through 8 bits, as the second passes are.
    pipeline = VideoPipeline(video, f"""videoflip video-direction=auto
        ! cllookahead ! videoconvert ! video/x-raw,format=I420
        ! clfirstpass name=pass speed-preset={preset} bitrate={kilobits} variable-rate=true
        ! fakesink""")
    pipeline["pass"].props.location = f"{stats}-0.log"
    pipeline.run()
    return shlex.split(pipeline.messages["clfirstpass"].get_string("ffmpeg"))


def second_pass(video: str, options: list[str], scratch: str, output: str) -> None:
    """Runs on a worker. One that is lost leaves no half file, and another starts afresh."""
    partial = Path(scratch, f"{uuid.uuid4()}.mp4")
    result = subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-i", video, *options, partial],
                            capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        raise RuntimeError(result.stderr.strip())
    partial.replace(output)


def encode_all(client: Client, args: argparse.Namespace, scratch: str) -> list[str]:
    """Returns what failed."""
    videos = sorted(path for path in args.videos.resolve().iterdir() if path.is_file())
    failures, jobs = [], {}
    for number, video in enumerate(tqdm(videos, desc="Analysing", unit="title")):
        stats = Path(scratch, str(number))
        try:
            needed = analyse(video, stats, args.preset, max(rate for _, rate in args.rungs))
        except SystemExit as failure:
            failures.append(str(failure))
            continue
        for height, kilobits in args.rungs:
            options = ["-vf", f"scale=-2:{height},format=yuv420p", "-c:v", "libx264", "-b:v",
                       f"{kilobits}k", "-pass", "2", "-passlogfile", str(stats), *needed,
                       "-video_track_timescale", "90000", "-c:a", "aac"]
            output = args.folder.resolve() / f"{video.name}-{height}p-{kilobits}k.mp4"
            # Dask runs a lost worker's tasks again elsewhere.
            jobs[client.submit(second_pass, str(video), options, scratch, str(output))] = output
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
            failures = encode_all(client, args, scratch)
    except OSError as error:
        sys.exit(str(error))
    sys.exit("\n".join(failures) or 0)


if __name__ == "__main__":
    main()
