"""The excerpts in tools/footage.toml, and decoding to Y4M."""

from dataclasses import dataclass
from pathlib import Path

from tools.common import footage, script

# y4mdec reads only 80 bytes of header, so the colour range and the aspect ratio stay out of it.
SHORT_HEADER = "setsar=1,setparams=range=unknown"


@dataclass(frozen=True)
class Excerpt:
    name: str
    file: str
    filters: str = "null"
    start: int = 0
    frames: int = 150


FIT, CHECK, LADDER, TUNING_FIT, TUNING_CHECK = (
    tuple(Excerpt(**each) for each in footage.USES[use])
    for use in ("rate-fit", "rate-check", "ladder", "tuning-fit", "tuning-check"))
EXTREMES_FIT, EXTREMES_CHECK = (tuple(Excerpt(**each) for each in footage.USES[use])
                                for use in ("extremes-fit", "extremes-check"))
SETS = {"fit": FIT, "check": CHECK}
BY_NAME = {excerpt.name: excerpt for excerpt in FIT + CHECK}


def write_y4m(raw: Path, *ffmpeg_options: str | Path) -> None:
    """A run that is interrupted leaves no `raw` for the next one to take as whole."""
    partial = raw.with_suffix(".part")
    script.run(["ffmpeg", "-y", *ffmpeg_options, "-f", "yuv4mpegpipe", partial])
    partial.rename(raw)


def decode_file(clip: Path, raw: Path, filters: str, frames: int | None = None) -> None:
    """Writes 8-bit 4:2:0, with no frame dropped or repeated."""
    write_y4m(raw, "-threads", "1", "-i", clip, "-an", "-fps_mode", "passthrough",
              *(["-frames:v", str(frames)] if frames else []), "-filter_threads", "1",
              "-vf", f"{filters},scale,format=yuv420p,{SHORT_HEADER}")


def decode(excerpt: Excerpt, clips: Path, folder: Path) -> Path:
    """The excerpt's Y4M file, made only if `folder` lacks it."""
    raw = folder / f"{excerpt.name}.y4m"
    if not raw.exists():
        folder.mkdir(parents=True, exist_ok=True)
        filters = (f"trim=start_frame={excerpt.start},setpts=PTS-STARTPTS,"
                   + excerpt.filters.format(root=script.ROOT))
        decode_file(footage.checked(clips, excerpt.file), raw, filters, excerpt.frames)
    return raw
