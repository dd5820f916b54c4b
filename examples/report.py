#!/usr/bin/python3
"""Turns a video file into one HTML page: its cost over time, predicted rates and shots."""

import argparse
import base64
import csv
import io
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

# First, since Mesa's OpenCL driver crashes where matplotlib has loaded the C++ runtime before.
from video_pipeline import FRAME_META, Gst, VideoPipeline, field

import jinja2
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from tqdm import tqdm

Table = list[dict[str, str]]

# A shot's middle is known only when it ends, so candidates are kept this many frames apart.
THUMBNAIL_INTERVAL = 12

LAUNCH = """
    cllookahead ! cllookaheadlog name=frames format=csv ! cllookaheadlog name=shots format=shots
    ! cllookaheadlog name=rates format=rates heights=100%,66.7%,50%,33.3%
    ! videoscale name=thumbnails ! video/x-raw,width=320,pixel-aspect-ratio=1/1
    ! videoconvert ! video/x-raw,format=I420 ! videoflip video-direction=auto
    ! jpegenc ! fakesink name=sink"""


def analyse(video: Path, folder: Path) -> tuple[list[Table], dict[int, bytes]]:
    """The logs of frames, shots and rates, and JPEG thumbnails by frame number."""
    pipeline = VideoPipeline(video, LAUNCH)
    logs = [folder / "frames", folder / "shots", folder / "rates"]
    for log in logs:
        pipeline[log.name].props.location = str(log)
    thumbnails = {}
    seconds_done = 0.0

    def wants_thumbnail(buffer: Any) -> bool:
        nonlocal seconds_done
        if buffer.duration != Gst.CLOCK_TIME_NONE:
            seconds_done += buffer.duration / Gst.SECOND
        opens_shot = any(field(buffer, FRAME_META, m) for m in ("scene-cut", "transition-end"))
        return opens_shot or field(buffer, FRAME_META, "frame-number") % THUMBNAIL_INTERVAL == 0

    def keep_thumbnail(buffer: Any) -> None:
        number = field(buffer, FRAME_META, "frame-number")
        thumbnails[number] = buffer.extract_dup(0, buffer.get_size())

    pipeline.on_buffer("thumbnails", "sink", wants_thumbnail)
    pipeline.on_buffer("sink", "sink", keep_thumbnail)
    with tqdm(desc="Analysing", bar_format="{l_bar}{bar}| {n:.0f} s, {remaining} left") as bar:

        def show_progress() -> None:
            known, duration = pipeline.bin.query_duration(Gst.Format.TIME)
            bar.total = max(duration / Gst.SECOND, seconds_done) if known else None
            bar.update(seconds_done - bar.n)

        pipeline.run(show_progress)
        bar.total = bar.n

    return [list(csv.DictReader(log.read_text().splitlines())) for log in logs], thumbnails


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
        starts = [times[int(shot["start-frame"])] for shot in shots if shot["transition"] == kind]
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


def middle_thumbnail(shot: dict[str, str], thumbnails: dict[int, bytes]) -> bytes:
    first, last = int(shot["start-frame"]), int(shot["end-frame"])
    inside = [number for number in range(first, last + 1) if number in thumbnails]
    return thumbnails[min(inside, key=lambda number: abs(2 * number - first - last))]


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Exits with the cause if that fails."""
    try:
        yield path
    except OSError as error:
        sys.exit(f"{path}: {error.strerror}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("-o", "--output", type=Path, default="report.html")
    parser.add_argument("--thumbnails", type=Path, metavar="FOLDER",
                        help="also save each shot's thumbnail there, as VIDEO-shot-0000.jpg")
    args = parser.parse_args()
    if args.thumbnails:
        with writing(args.thumbnails) as path:
            path.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as folder:
        (frames, shots, rates), thumbnails = analyse(args.video, Path(folder))
    if not frames:
        sys.exit(f"{args.video}: It has no frames.")
    pictured = [(shot, middle_thumbnail(shot, thumbnails)) for shot in shots]

    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent),
                                   autoescape=True)
    templates.filters["base64"] = lambda data: base64.b64encode(data).decode()
    page = templates.get_template("report.html.j2").render(
        name=args.video.name, frames=frames, chart=draw_chart(frames, shots),
        rates=draw_rates(rates), shots=pictured)
    with writing(args.output) as path:
        path.write_text(page, encoding="utf-8", errors="replace")
    if args.thumbnails:
        for shot, thumbnail in pictured:
            name = f"{args.video.stem}-shot-{shot['shot']:0>4}.jpg"
            with writing(args.thumbnails / name) as path:
                path.write_bytes(thumbnail)
    print(args.output)


if __name__ == "__main__":
    main()
