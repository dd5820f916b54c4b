#!/usr/bin/env python3
"""How closely clx264enc and x264enc keep a bitrate and a VBV buffer, on each kind of footage.

Each cell is the error of the mean bitrate, the buffer's lowest fill (an underflow is below 0%),
and PSNR-Y / SSIM.
"""

import itertools
import tempfile
from fractions import Fraction
from pathlib import Path
from typing import Sequence

import encoding
import excerpts

KINDS = {"hall": "Noisy camera", "coastguard": "Water", "balance": "Nearly still",
         "screen": "Screen", "potter": "Fades", "soccer": "Sport"}
BITRATES = (200, 800)
CAPACITIES = (0, 600)
ENCODERS = {"clx264enc": "clx264enc", "x264enc": encoding.STOCK}
INITIAL_FILL = 0.9  # x264's default.


def lowest_fill(sizes: Sequence[int], bits_a_frame: float, capacity: int) -> float:
    """Plays the frames out of a buffer that fills at the bitrate."""
    fill = lowest = INITIAL_FILL * capacity
    for size in sizes:
        fill -= 8 * size
        lowest = min(lowest, fill)
        fill = min(fill + bits_a_frame, capacity)
    return lowest / capacity


def describe(stream: Path, raw: Path, bitrate: int, milliseconds: int) -> str:
    frame_rate = Fraction(encoding.run(["ffprobe", "-show_entries", "stream=r_frame_rate",
                                        "-of", "csv=p=0", raw]).stdout)
    bits_a_frame = float(1000 * bitrate / frame_rate)
    sizes = [packet.size for packet in encoding.packets(stream)]
    error = 8 * sum(sizes) / len(sizes) / bits_a_frame - 1
    capacity = bitrate * milliseconds
    fill = f"{lowest_fill(sizes, bits_a_frame, capacity):.0%}, " if capacity else ""
    point = encoding.measure(stream, raw)
    return f"{error:+.1%}, {fill}{point.psnr:.2f} / {point.ssim:.2f} dB"


def compare(build: Path, raw: Path, preset: str) -> None:
    def stream(name: str, bitrate: int, capacity: int) -> Path:
        return raw.with_name(f"{name}-{bitrate}-{capacity}.h264")

    settings = list(itertools.product(BITRATES, CAPACITIES))
    line = encoding.source(raw, encoding.DEFAULT_LOOKAHEAD)
    for (bitrate, capacity), name in itertools.product(settings, ENCODERS):
        encoder = (f"{ENCODERS[name]} speed-preset={preset} bitrate={bitrate} "
                   f"vbv-buf-capacity={capacity}")
        line += encoding.branch("frames", encoder, stream(name, bitrate, capacity))
    encoding.launch(build, line)
    for setting in settings:
        cells = (describe(stream(name, *setting), raw, *setting) for name in ENCODERS)
        encoding.print_row(KINDS[raw.stem], *map(str, setting), *cells)


def main() -> None:
    parser = encoding.argument_parser(__doc__)
    parser.add_argument("--preset", default="veryfast")
    arguments = parser.parse_args()
    encoding.print_header("Footage", "`bitrate`", "`vbv-buf-capacity`", *ENCODERS)
    with tempfile.TemporaryDirectory() as scratch:
        for clip in excerpts.CHECK:
            if clip.name in KINDS:
                raw = excerpts.decode(clip, arguments.clips, Path(scratch))
                compare(arguments.build, raw, arguments.preset)


if __name__ == "__main__":
    main()
