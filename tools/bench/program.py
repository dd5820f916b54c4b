"""The cllookahead program beside FFmpeg: the CPU time of scenes, --bitrate, and memory."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import Sequence

from tools.common import encoding, script

HD_CLIPS = ["arena_dark_1080p50.mov", "croatia_1080p.mp4", "parkour_994p.mp4",
            "screen_blender_1080p.mp4"]
# Each becomes about a minute of video, in which the clips get equal time.
EDITS = {
    "film": ["tears_of_steel_battle.webm"],
    "fixed camera": ["carpark_static.mp4"],
    "calm, then busy": ["screen_blender_1080p.mp4", "nasa_webb_dissolve.mp4",
                        "carpark_static.mp4", "parkour_994p.mp4"],
    "busy, then calm": ["croatia_1080p.mp4", "butterfly_720p.mp4", "carpark_static.mp4",
                        "screen_blender_1080p.mp4"],
}
EDIT_SECONDS, EDIT_RATE = 60, 25
FFMPEG = ["ffmpeg", "-v", "error", "-y"]

Command = Sequence[str | Path]


def cpu_seconds(*commands: Command) -> float:
    before = script.child_cpu_seconds()
    for command in commands:
        script.run(command)
    return script.child_cpu_seconds() - before


def peak_megabytes(command: Command) -> float:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit(f"{command} failed")
    return float(usage.ru_maxrss) / 1000


def compare_scenes(program: Path, clips: Path, work: Path) -> None:
    # The cheaper the decoding, the more the detector counts.
    cheap = work / "film-mpeg2.ts"
    script.run([*FFMPEG, "-i", clips / EDITS["film"][0], "-an", "-t", "20", "-s", "1920x1080",
                "-q:v", "5", cheap])
    script.print_header("Clip", "scdet, CPU s", "scenes, CPU s", "Ratio")
    for clip in [*(clips / name for name in HD_CLIPS), cheap]:
        commands: list[Command] = [[*FFMPEG, "-i", clip, "-an", "-vf", "scdet", "-f", "null", "-"],
                                   [program, "scenes", clip]]
        peer, ours = (min(cpu_seconds(command) for _ in range(5)) for command in commands)
        script.print_row(clip.name, f"{peer:.2f}", f"{ours:.2f}", f"{ours / peer:.2f}")


def make_edit(clips: Sequence[Path], edit: Path) -> None:
    inputs = [word for clip in clips for word in ("-stream_loop", "-1", "-i", str(clip))]
    frames = EDIT_SECONDS * EDIT_RATE // len(clips)
    graph = "".join(f"[{i}:v]trim=end_frame={frames},scale=480:272,setsar=1[v{i}];"
                    for i in range(len(clips)))
    graph += "".join(f"[v{i}]" for i in range(len(clips)))
    graph += f"concat={len(clips)},settb=1/{EDIT_RATE},setpts=N,format=yuv420p"
    script.run([*FFMPEG, *inputs, "-lavfi", graph, "-an", "-r", str(EDIT_RATE), edit])


def compare_bitrates(program: Path, clips: Path, work: Path, preset: str) -> None:
    script.print_header("Edit", "kbit/s", "Encoder", "Error", "PSNR", "CPU s")
    edit, result = work / "edit.y4m", work / "result.mp4"
    for name, parts in EDITS.items():
        make_edit([clips / part for part in parts], edit)
        for kbit in 150, 600:
            ours: Command = [program, "encode", edit, "-o", result, "--overwrite", "--preset",
                             preset, "--bitrate", str(kbit), "--codec"]
            peer: Command = [*FFMPEG, "-i", edit, "-c:v", "libx264", "-preset", preset, "-b:v",
                             f"{kbit}k", "-passlogfile", work / "stats", "-pass"]
            runs: dict[str, list[Command]] = {
                "FFmpeg, two passes": [[*peer, "1", result], [*peer, "2", result]],
                "h264": [[*ours, "h264"]], "h265": [[*ours, "h265"]]}
            for encoder, commands in runs.items():
                seconds = cpu_seconds(*commands)
                bits = 8 * sum(packet.size for packet in encoding.packets(result))
                script.print_row(name, str(kbit), encoder,
                                 f"{bits / EDIT_SECONDS / kbit / 1000 - 1:+.1%}",
                                 f"{encoding.measure(result, edit).psnr:.2f}", f"{seconds:.1f}")


def compare_memory(program: Path, clips: Path, work: Path) -> None:
    """Small pictures, so that growth shows."""
    reel = work / "reel.mkv"
    script.run([*FFMPEG, "-i", clips / EDITS["film"][0], "-f", "lavfi", "-i", "sine", "-map", "0:v",
                "-map", "1", "-t", "60", "-s", "160x68", "-preset", "veryfast", reel])
    peaks: dict[str, list[float]] = {}
    for minutes in 10, 120:
        film = work / "film.mkv"
        script.run([*FFMPEG, "-stream_loop", str(minutes - 1), "-i", reel, "-c", "copy", film])
        fast = ["--preset", "superfast", "--overwrite"]
        commands: dict[str, Command] = {
            "scenes": [program, "scenes", film],
            "rates": [program, "rates", film],
            "first-pass": [program, "first-pass", film, "--bitrate", "100", "--stats",
                           work / "stats", "-o", work / "second.mp4", *fast],
            "encode to Matroska": [program, "encode", film, "-o", work / "out.mkv", *fast],
            "encode to MP4": [program, "encode", film, "-o", work / "out.mp4", *fast],
            "FFmpeg to MP4": [*FFMPEG, "-nostdin", "-i", film, "-c:a", "copy", "-preset",
                              "superfast", work / "out.mp4"]}
        for name, command in commands.items():
            peaks.setdefault(name, []).append(peak_megabytes(command))
    script.print_header("Peak memory, MB", "10 minutes", "2 hours")
    for name, values in peaks.items():
        script.print_row(name, *(f"{value:.0f}" for value in values))


def main() -> None:
    parser = script.argument_parser(__doc__)
    parser.add_argument("--only", choices=("scenes", "bitrate", "memory"))
    parser.add_argument("--preset", default="veryfast", help="for the bitrates")
    arguments = parser.parse_args()
    program = arguments.build / "tools/cllookahead/cllookahead"
    with tempfile.TemporaryDirectory() as work:
        if arguments.only in (None, "scenes"):
            compare_scenes(program, arguments.clips, Path(work))
        if arguments.only in (None, "bitrate"):
            compare_bitrates(program, arguments.clips, Path(work), arguments.preset)
        if arguments.only in (None, "memory"):
            compare_memory(program, arguments.clips, Path(work))


if __name__ == "__main__":
    main()
