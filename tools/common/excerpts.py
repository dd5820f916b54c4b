"""The footage of the rate benchmarks: short excerpts of many kinds, in two sets.

No clip is in both sets. A crop keeps the grain and softness of the full-size picture, which scaling
takes away.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

from tools.common import encoding

FONT = "font=monospace:fontsize=13:fontcolor=white"
# A terminal that fills with the project's licence, a line every fourth frame.
TERMINAL = (f"drawbox=c=0x202430:t=fill,drawtext={FONT}:expansion=none:x=8:y=200-15*floor(n/4)"
            f":textfile={Path(__file__).parents[2] / 'LICENSE'}")


@dataclass(frozen=True)
class Excerpt:
    name: str
    file: str
    filters: str = "null"
    start: int = 0
    frames: int = 150


FIT = (
    Excerpt("tears_a", "tears_of_steel_battle.webm", "scale=640:266", 60),
    Excerpt("croatia", "croatia_1080p.mp4", "scale=640:360", 30),
    Excerpt("lowlight", "lowlight.y4m", "scale=640:360"),
    Excerpt("terminal", "foreman.y4m", f"scale=640:360,{TERMINAL}", 0, 100),
    Excerpt("joker_fades", "joker.mp4", "null", 200, 200),
    Excerpt("carpark", "carpark_static.mp4", "crop=576:432", 40),
    Excerpt("butterfly", "butterfly_720p.mp4", "scale=640:360"),
    Excerpt("foreman", "foreman.y4m", "null", 90),
    Excerpt("photo_fade", "croatia_1080p.mp4",
            "scale=640:360,loop=120:1,setpts=N/25/TB,fade=in:0:20,fade=out:95:25", 150, 120),
    Excerpt("arena", "arena_dark_1080p50.mov", "scale=640:360"),
    Excerpt("parkour", "parkour_994p.mp4", "scale=640:360"),
    Excerpt("ngc_wipes", "ngc.mkv", "scale=576:320", 110),
    Excerpt("news", "news.mkv", "null", 200, 200),
    Excerpt("croatia_crop", "croatia_1080p.mp4", "crop=480:360:1100:560", 50, 110),
    Excerpt("parkour_grain", "parkour_994p.mp4", "scale=512:288,noise=c0s=7:c0f=t", 0, 80),
    Excerpt("sintel", "sintel_cave_4k.ts", "scale=848:360"),
    Excerpt("tears_b", "tears_of_steel_battle.webm", "crop=480:332", 400),
    Excerpt("lowlight_crop", "lowlight.y4m", "crop=480:360"),
    Excerpt("joker_dark", "joker.mp4", "null", 800, 200),
    Excerpt("parkour_crop", "parkour_994p.mp4", "crop=480:360", 0, 110),
    Excerpt("arena_crop", "arena_dark_1080p50.mov", "crop=480:360"),
    Excerpt("butterfly_crop", "butterfly_720p.mp4", "crop=480:360", 0, 100),
    Excerpt("ngc_cuts", "ngc.mkv", "crop=480:360", 850),
    Excerpt("tears_c", "tears_of_steel_battle.webm", "scale=576:240", 1150),
    Excerpt("joker_cuts", "joker.mp4", "null", 2700, 200),
)
CHECK = (
    Excerpt("balance", "balance_portrait_60fps.mp4", "scale=360:636"),
    Excerpt("nasa", "nasa_webb_dissolve.mp4", "null", 100, 200),
    Excerpt("screen", "screen_blender_1080p.mp4", "scale=960:540", 60, 120),
    Excerpt("rooftop", "rooftop_portrait_10bit.mp4", "scale=360:640"),
    Excerpt("potter", "potter.mp4", "null", 0, 220),
    Excerpt("soccer", "soccer.mkv", "null", 0, 200),
    Excerpt("hall", "hall.y4m", "null", 0, 200),
    Excerpt("coastguard", "coastguard.y4m", "null", 0, 200),
)
SETS = {"fit": FIT, "check": CHECK}


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = encoding.argument_parser(description)
    parser.add_argument("cache", type=Path,
                        help="keeps decoded excerpts and results; empty it after a change of plan")
    return parser


def decode(excerpt: Excerpt, clips: Path, folder: Path) -> Path:
    """The excerpt as 8-bit 4:2:0, made only if `folder` lacks it."""
    raw = folder / f"{excerpt.name}.y4m"
    if not raw.exists():
        folder.mkdir(parents=True, exist_ok=True)
        # With the colour range, the header can pass the 80 bytes that y4mdec reads.
        filters = (f"trim=start_frame={excerpt.start},setpts=PTS-STARTPTS,{excerpt.filters},"
                   "scale,format=yuv420p,setsar=1,setparams=range=unknown")
        partial = raw.with_suffix(".part")
        encoding.run(["ffmpeg", "-y", "-threads", "1", "-i", clips / excerpt.file, "-an",
                      "-fps_mode", "passthrough", "-frames:v", str(excerpt.frames), "-vf", filters,
                      "-filter_threads", "1", "-f", "yuv4mpegpipe", partial])
        partial.rename(raw)
    return raw
