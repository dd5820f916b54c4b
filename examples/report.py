#!/usr/bin/python3
"""Turns a video file into one HTML page: its cost over time, predicted rates and shots."""

import argparse
import base64
import csv
import io
import shutil
import sys
import tempfile
from itertools import groupby
from pathlib import Path
from typing import Any

# First, since Mesa's OpenCL driver crashes where matplotlib has loaded the C++ runtime before.
from video_pipeline import Gst, VideoPipeline

import jinja2
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from tqdm import tqdm

from program import run_program

Table = list[dict[str, str]]

LAUNCH = """
    cllookahead ! cllookaheadlog name=frames format=csv
    ! cllookaheadlog name=rates format=rates heights=100%,66.7%,50%,33.3% ! fakesink name=sink"""


def measure(video: Path, folder: Path) -> list[Table]:
    """The logs of frames and rates."""
    pipeline = VideoPipeline(video, LAUNCH)
    logs = [folder / "frames", folder / "rates"]
    for log in logs:
        pipeline[log.name].props.location = str(log)
    seconds_done = 0.0

    def count(buffer: Any) -> None:
        nonlocal seconds_done
        if buffer.duration != Gst.CLOCK_TIME_NONE:
            seconds_done += buffer.duration / Gst.SECOND

    pipeline.on_buffer("sink", "sink", count)
    with tqdm(desc="Analysing", bar_format="{l_bar}{bar}| {n:.0f} s, {remaining} left") as bar:

        def show_progress() -> None:
            known, duration = pipeline.bin.query_duration(Gst.Format.TIME)
            bar.total = max(duration / Gst.SECOND, seconds_done) if known else None
            bar.update(seconds_done - bar.n)

        pipeline.run(show_progress)
        bar.total = bar.n

    return [list(csv.DictReader(log.read_text().splitlines())) for log in logs]


def as_svg(figure: Figure) -> bytes:
    (axes,) = figure.axes
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncol=6, frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="svg")
    return picture.getvalue()


def draw_chart(frames: Table, shots: Table) -> bytes:
    timed = all(frame["time"] for frame in frames)
    stamps = [float(frame["time" if timed else "frame-number"]) for frame in frames]
    times = [stamp - stamps[0] for stamp in stamps]
    figure = Figure(figsize=(12, 3.4), layout="constrained")
    axes = figure.subplots()
    for column, label, color in (("intra-cost", "without a reference", "#a8b3c4"),
                                 ("prev-cost", "from the frame before", "#1d6fd1")):
        costs = [int(frame[column]) / 1000 for frame in frames]
        axes.plot(times, costs, label=label, color=color, linewidth=1)
    for kind, color in (("cut", "#e5384b"), ("fade", "#c77c02"), ("dissolve", "#8d4fe0"),
                        ("wipe", "#0f9d76")):
        starts = [float(shot["start-seconds" if timed else "start-frame"])
                  for shot in shots if shot["transition"] == kind]
        if starts:
            axes.vlines(starts, 0, 1, transform=axes.get_xaxis_transform(), label=kind,
                        color=color, linewidth=0.8, linestyle="dashed")
    axes.set(xlabel="seconds" if timed else "frame", ylabel="frame cost, thousands", xmargin=0)
    axes.set_ylim(bottom=0)
    return as_svg(figure)


def draw_rates(rates: Table) -> bytes:
    figure = Figure(figsize=(12, 4), layout="constrained")
    axes = figure.subplots()
    whole = [row for row in rates if row["shot"] == "all"]
    for size, rows in groupby(whole, lambda row: f"{row['width']}x{row['height']}"):
        points = {row["crf"]: (float(row["bitrate"]), float(row["psnr"])) for row in rows}
        axes.plot(*zip(*points.values()), marker=".", label=size, linewidth=1)
        if len(axes.lines) == 1:
            for crf, point in points.items():
                axes.annotate(f"CRF {crf}", point, xytext=(-4, 4), textcoords="offset points",
                              horizontalalignment="right", fontsize="small")
    axes.set(xlabel="kbit/s", xscale="log", ylabel="PSNR at the full size, dB")
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}",
                   minor_formatter="")
    return as_svg(figure)


def write_report(video: Path, output: Path, thumbnails: Path | None, scratch: Path) -> None:
    if thumbnails:
        thumbnails.mkdir(parents=True, exist_ok=True)
    source = video
    if video.is_fifo():  # It is read twice.
        with video.open("rb") as pipe, (source := scratch / "video").open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
    frames, rates = measure(source, scratch)
    if not frames:
        sys.exit(f"{video}: It has no frames.")
    listing = run_program("scenes", source, "--thumbnails", scratch)
    shots = list(csv.DictReader(listing.splitlines()))
    pictures = {f"shot-{shot['shot']:0>4}.jpg": shot for shot in shots}

    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent),
                                   autoescape=True)
    templates.filters["base64"] = lambda data: base64.b64encode(data).decode()
    page = templates.get_template("report.html.j2").render(
        name=video.name, frames=int(shots[-1]["end-frame"]) + 1,
        chart=draw_chart(frames, shots), rates=draw_rates(rates),
        shots=[(shot, (scratch / name).read_bytes()) for name, shot in pictures.items()])
    output.write_text(page, encoding="utf-8", errors="replace")
    if thumbnails:
        for name in pictures:
            shutil.copyfile(scratch / name, thumbnails / f"{video.stem}-{name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("-o", "--output", type=Path, default="report.html")
    parser.add_argument("--thumbnails", type=Path, metavar="FOLDER",
                        help="also save each shot's thumbnail there, as VIDEO-shot-0000.jpg")
    args = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            write_report(args.video, args.output, args.thumbnails, Path(scratch))
    except OSError as error:
        sys.exit(f"{error.filename or args.output}: {error.strerror}")
    sys.stdout.buffer.write(bytes(args.output) + b"\n")


if __name__ == "__main__":
    main()
