"""Three clx264enc rungs on one analysis, each against stock x264enc at its size."""

import tempfile
from pathlib import Path
from typing import Sequence

from tools.common import encoding, excerpts, script
from tools.common.encoding import CRFS

# The sizes of the rungs, by excerpt.
LADDERS = {
    "croatia": ((1920, 1080), (1280, 720), (640, 360)),
    "tears": ((800, 332), (600, 248), (400, 166)),
}


def streams(rung: Path, encoder: str) -> list[Path]:
    return [rung.with_name(f"{rung.stem}-{encoder}-{crf}.h264") for crf in CRFS]


def rung_branches(rung: Path, size: tuple[int, int], preset: str) -> str:
    """Scales, keeps the scaled frames in `rung`, and encodes them in every way."""
    line = ("frames. ! queue ! videoscale add-borders=false "
            f"! video/x-raw,width={size[0]},height={size[1]} ! tee name={rung.stem} "
            f'! queue ! y4menc ! filesink async=false location="{rung}" ')
    for crf, ours, stock in zip(CRFS, streams(rung, "ours"), streams(rung, "stock")):
        for encoder, stream in (f"clx264enc crf={crf}", ours), (encoding.stock_at(crf), stock):
            line += encoding.branch(rung.stem, f"{encoder} threads=1 speed-preset={preset}", stream)
    return line


def keyframes(stream: Path) -> list[int]:
    """GOPs are closed, so a keyframe has the same place in coding order as in display order."""
    return [index for index, packet in enumerate(encoding.packets(stream)) if packet.keyframe]


def print_ladder(build: Path, raw: Path, sizes: Sequence[tuple[int, int]], preset: str) -> None:
    rungs = [raw.with_name(f"rung{width}x{height}.y4m") for width, height in sizes]
    line = encoding.source(raw, encoding.DEEP_LOOKAHEAD)
    for rung, size in zip(rungs, sizes):
        line += rung_branches(rung, size, preset)
    encoding.launch(build, line)

    top = keyframes(streams(rungs[0], "ours")[0])
    for rung, (width, height) in zip(rungs, sizes):
        stock, ours = (encoding.measure_all(streams(rung, who), rung) for who in ("stock", "ours"))
        psnr, ssim = (encoding.bd_rate(stock, ours, metric) for metric in ("psnr", "ssim"))
        aligned = all(keyframes(stream) == top for stream in streams(rung, "ours"))
        script.print_row(raw.stem, f"{width}x{height}", f"{psnr:+.1f} / {ssim:+.1f}%",
                         f"the same {len(top)}" if aligned else "DIFFERENT")


def main() -> None:
    parser = script.argument_parser(__doc__)
    parser.add_argument("--preset", default="veryfast")
    arguments = parser.parse_args()
    script.print_header("Clip", "Rung", "BD-rate, PSNR-Y / SSIM", "IDRs")
    for excerpt in excerpts.LADDER:
        with tempfile.TemporaryDirectory() as scratch:
            raw = excerpts.decode(excerpt, arguments.clips, Path(scratch))
            print_ladder(arguments.build, raw, LADDERS[excerpt.name], arguments.preset)


if __name__ == "__main__":
    main()
