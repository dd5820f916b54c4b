"""How closely our encoders and the stock ones keep a bitrate and a VBV buffer, by kind of footage.

Each cell is the error of the mean bitrate, the buffer's lowest fill (an underflow is below 0%),
and PSNR-Y / SSIM.
"""

import itertools
import tempfile
from pathlib import Path
from typing import Sequence

from tools.common import encoding, excerpts, script
from tools.common.coded import Video

KINDS = {"hall": "Noisy camera", "coastguard": "Water", "balance": "Nearly still",
         "screen": "Screen", "potter": "Fades", "soccer": "Sport"}
BITRATES = (200, 800)
CAPACITIES = (0, 600)
INITIAL_FILL = 0.9  # The default of both libraries.


def encoders_of(codec: str, bitrate: int, milliseconds: int) -> dict[str, str]:
    """Ours and the stock one, by name."""
    rate = f"threads=1 bitrate={bitrate} vbv-buf-capacity={milliseconds}"
    if codec == "x264":
        return {"clx264enc": f"clx264enc {rate}", "x264enc": f"{encoding.STOCK} {rate}"}
    buffer = f":vbv-maxrate={bitrate}:vbv-bufsize={bitrate * milliseconds // 1000}"
    return {"clx265enc": f"clx265enc {rate} option-string=info=0",
            "x265enc": f"{encoding.STOCK_X265}{buffer if milliseconds else ''} bitrate={bitrate}"}


def lowest_fill(sizes: Sequence[int], bits_per_frame: float, capacity: int) -> float:
    """Plays the frames out of a buffer that fills at the bitrate."""
    fill = lowest = INITIAL_FILL * capacity
    for size in sizes:
        fill -= 8 * size
        lowest = min(lowest, fill)
        fill = min(fill + bits_per_frame, capacity)
    return lowest / capacity


def describe(stream: Path, raw: Path, bitrate: int, milliseconds: int) -> str:
    bits_per_frame = 1000 * bitrate / Video.of(raw).rate
    sizes = [packet.size for packet in encoding.packets(stream)]
    error = 8 * sum(sizes) / len(sizes) / bits_per_frame - 1
    capacity = bitrate * milliseconds
    fill = f"{lowest_fill(sizes, bits_per_frame, capacity):.0%}, " if capacity else ""
    point = encoding.measure(stream, raw)
    return f"{error:+.1%}, {fill}{point.psnr:.2f} / {point.ssim:.2f} dB"


def compare(build: Path, raw: Path, codec: str, preset: str) -> None:
    line = encoding.source(raw, encoding.DEFAULT_LOOKAHEAD)
    streams: dict[tuple[int, int], list[Path]] = {}
    for setting in itertools.product(BITRATES, CAPACITIES):
        for name, encoder in encoders_of(codec, *setting).items():
            stream = raw.with_name(f"{name}-{setting[0]}-{setting[1]}.h{codec[1:]}")
            streams.setdefault(setting, []).append(stream)
            line += encoding.branch("frames", f"{encoder} speed-preset={preset}", stream)
    encoding.launch(build, line)
    for setting, pair in streams.items():
        cells = (describe(stream, raw, *setting) for stream in pair)
        script.print_row(KINDS[raw.stem], *map(str, setting), *cells)


def main() -> None:
    parser = script.argument_parser(__doc__)
    parser.add_argument("--codec", choices=("x264", "x265"), default="x264")
    parser.add_argument("--preset", default="veryfast")
    arguments = parser.parse_args()
    script.print_header("Footage", "`bitrate`", "`vbv-buf-capacity`",
                        *encoders_of(arguments.codec, 0, 0))
    with tempfile.TemporaryDirectory() as scratch:
        for clip in excerpts.CHECK:
            if clip.name in KINDS:
                raw = excerpts.decode(clip, arguments.clips, Path(scratch))
                compare(arguments.build, raw, arguments.codec, arguments.preset)


if __name__ == "__main__":
    main()
