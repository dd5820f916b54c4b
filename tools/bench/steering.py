"""Measures clratecontrol: a pool against an equal split, an average against a constant bitrate
and over every minute, and a CRF against clx264enc's. Quality is that of the decoded stream.
"""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

import numpy
from numpy.typing import NDArray

from tools.common import encoding, excerpts, script

FPS = 25
SIZE = "320:180"
LOOKAHEAD = "cllookahead backend=cpu threads=1"
POOL_KBITS = 600
AVERAGES = (80, 140, 240, 400)
CRFS = (24, 32)
FRAME_RATES = (25, 5, 2, 1)

# Each programme is a row of excerpts. The control laws were tuned on footage like that of "fit".
CHANNELS = {
    "fit": (("terminal", "carpark", "photo_fade"), ("tears_dark", "dialogue", "trailer_cuts"),
            ("tears_a", "signer", "butterfly"), ("parkour_crop", "roofs_cuts", "croatia_crop")),
    "check": (("screen", "balance"), ("nasa", "potter"), ("hall", "rooftop"),
              ("coastguard", "soccer")),
}
MIXED = {
    "fit": ("dialogue", "parkour_crop", "carpark", "tears_a", "tears_dark", "roofs_cuts",
            "butterfly", "signer", "terminal", "croatia_crop"),
    "check": ("nasa", "soccer", "screen", "coastguard", "potter", "rooftop", "balance", "hall"),
}


@dataclass(frozen=True)
class Encoder:
    element: str
    constant: str = "bitrate={kbits}"  # Its own constant bitrate, with a buffer that fits the link.
    parser: str = "h264parse"


VPX_CONSTANT = ("end-usage=cbr buffer-size=1000 buffer-initial-size=500 buffer-optimal-size=600 "
                "target-bitrate={kbits}000")
ENCODERS = {
    "x264-zerolatency": Encoder("x264enc speed-preset=veryfast tune=zerolatency threads=1"),
    "x264": Encoder("x264enc speed-preset=veryfast rc-lookahead=40 threads=1"),
    "vp9": Encoder("vp9enc deadline=1 cpu-used=8 lag-in-frames=0 threads=1", VPX_CONSTANT,
                   "identity"),
    "vp8": Encoder("vp8enc deadline=1 cpu-used=-6 threads=1", VPX_CONSTANT, "identity"),
    "av1": Encoder("av1enc usage-profile=realtime cpu-used=9 threads=1 keyframe-max-dist=250",
                   "end-usage=cbr max-quantizer=63 buf-sz=1000 buf-initial-sz=500 "
                   "buf-optimal-sz=600 target-bitrate={kbits}", "av1parse"),
    "openh264": Encoder("openh264enc multi-thread=1", "rate-control=bitrate bitrate={kbits}000"),
    "x265": Encoder("x265enc speed-preset=superfast key-int-max=50 option-string=pools=none",
                    parser="h265parse"),
    "clx264": Encoder("clx264enc speed-preset=veryfast threads=1"),
}


@dataclass(frozen=True)
class Stream:
    """Of each frame: the bits in coding order, and the luma's squared error in display order."""

    bits: NDArray[numpy.float64]
    errors: NDArray[numpy.float64]

    @property
    def kbits(self) -> float:
        return float(self.bits.mean() * FPS / 1000)

    @property
    def psnr(self) -> float:
        return decibels(self.errors.mean())

    @property
    def worst_second(self) -> float:
        return decibels(by_second(self.errors).max() / FPS)


def decibels(error: float) -> float:
    return float(10 * numpy.log10(255**2 / error))


def by_second(values: NDArray[numpy.float64]) -> NDArray[numpy.float64]:
    return numpy.convolve(values, numpy.ones(FPS), "valid")


def needed_buffer(streams: Sequence[Stream], kbits: float) -> float:
    """The longest that a bit waits for a link of this rate, in seconds."""
    backlog = longest = 0.0
    for bits in numpy.sum([stream.bits for stream in streams], axis=0):
        backlog = max(backlog - 1 / FPS, 0) + bits / kbits / 1000
        longest = max(longest, backlog)
    return longest


class Bench:
    def __init__(self, clips: Path, build: Path, cache: Path) -> None:
        self.clips, self.build, self.cache = clips, build, cache

    def programme(self, names: Sequence[str], seconds: int) -> Path:
        """The excerpts in turn, repeated to the length."""
        raw = self.cache / f"{'+'.join(names)}.{seconds}.y4m"
        if not raw.exists():
            inputs: list[str | Path] = []
            for name in names:
                inputs += ["-i", excerpts.decode(excerpts.BY_NAME[name], self.clips, self.cache)]
            fit = f"scale={SIZE}:force_original_aspect_ratio=increase,crop={SIZE},setsar=1"
            graph = "".join(f"[{n}]{fit}[v{n}];" for n in range(len(names)))
            graph += "".join(f"[v{n}]" for n in range(len(names)))
            graph += (f"concat={len(names)},loop=-1:{seconds * FPS},settb=1/{FPS},setpts=N,"
                      f"{excerpts.SHORT_HEADER}")
            excerpts.write_y4m(raw, *inputs, "-lavfi", graph, "-r", str(FPS), "-frames:v",
                               str(seconds * FPS))
        return raw

    def encode(self, raws: Sequence[Path], elements: str, parser: str) -> list[Stream]:
        """Encodes all in one pipeline. Results without clratecontrol are cached."""
        key = hashlib.sha1(f"{[raw.name for raw in raws]}{elements}".encode()).hexdigest()
        kept = self.cache / f"{key}.npy"
        if not kept.exists():
            files = [self.cache / f"{os.getpid()}.{n}.mkv" for n in range(len(raws))]
            line = " ".join(f'{encoding.reader(raw, 100_000)} ! {elements} ! {parser} '
                            f'! matroskamux ! filesink location="{file}"'
                            for raw, file in zip(raws, files))
            encoding.launch(self.build, line)
            measures = numpy.array([measure(file, raw) for file, raw in zip(files, raws)])
            if "clratecontrol" in elements:
                return [Stream(*measured) for measured in measures]
            numpy.save(kept, measures)
        return [Stream(*measured) for measured in numpy.load(kept)]

    def constant(self, raws: Sequence[Path], encoder: Encoder, kbits: float) -> list[Stream]:
        plan = f"{LOOKAHEAD} ! " if encoder.element.startswith("cl") else ""
        settings = encoder.constant.format(kbits=round(kbits))
        return self.encode(raws, f"{plan}{encoder.element} {settings}", encoder.parser)

    def steered(self, raws: Sequence[Path], encoder: Encoder, settings: str) -> list[Stream]:
        return self.encode(
            raws, f'{LOOKAHEAD} ! clratecontrol {settings} encoder="{encoder.element}"',
            encoder.parser)


def measure(file: Path, raw: Path) -> tuple[list[float], list[float]]:
    luma = encoding.LUMA
    log = script.run(["ffmpeg", "-xerror", "-threads", "1", "-i", file, "-i", raw,
                      "-filter_complex_threads", "1", "-lavfi",
                      f"[0]{luma}[a];[1]{luma}[b];[a][b]psnr=f=-", "-f", "null", "-"]).stdout
    bits = [8.0 * packet.size for packet in encoding.packets(file)]
    errors = encoding.frame_errors(log)
    if len(bits) != len(errors):
        raise SystemExit(f"{raw.name}: {len(bits)} frames of {len(errors)} were coded")
    file.unlink()
    return bits, errors


def matching_total(bench: Bench, raws: Sequence[Path], encoder: Encoder, psnr: float) -> float:
    """The total at which an equal split's worst channel has this PSNR, from a ladder of rates."""
    share = POOL_KBITS / len(raws)
    streams = bench.constant(raws, encoder, share)
    worst = min(range(len(raws)), key=lambda n: streams[n].psnr)
    rates, psnrs = [share], [streams[worst].psnr]
    while psnrs[-1] < psnr and len(rates) < 5:
        rates.append(2 * rates[-1])
        psnrs.append(bench.constant([raws[worst]], encoder, rates[-1])[0].psnr)
    return float(len(raws) * numpy.exp(numpy.interp(psnr, psnrs, numpy.log(rates))))


def plot(streams: Sequence[Stream], names: Sequence[Sequence[str]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((8, 3.2), layout="constrained")
    axes = figure.subplots()
    rates = [by_second(stream.bits) / 1000 for stream in streams]
    axes.stackplot(0.5 + numpy.arange(len(rates[0])) / FPS, rates,
                   labels=[", ".join(row) for row in names])
    axes.axhline(POOL_KBITS, color="black", linewidth=1, label="pool-bitrate")
    axes.set(xlabel="seconds", ylabel="kbit/s over a second", xmargin=0)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    figure.savefig(path, dpi=90)


def pools(bench: Bench, footage: str, names: Sequence[str], picture: Path | None) -> None:
    raws = [bench.programme(row, 24) for row in CHANNELS[footage]]
    script.print_header("Encoder", "Equal split, dB", "Pool, dB", "Worst channel", "Total",
                        "Buffer needed", "Equal split to match")
    for name in names:
        equal = bench.constant(raws, ENCODERS[name], POOL_KBITS / len(raws))
        shared = bench.steered(raws, ENCODERS[name], f"pool=link pool-bitrate={POOL_KBITS}")
        worst = min(stream.psnr for stream in shared)
        script.print_row(
            name, *(" ".join(f"{stream.psnr:.1f}" for stream in row) for row in (equal, shared)),
            f"{worst - min(stream.psnr for stream in equal):+.1f} dB",
            f"{sum(stream.kbits for stream in shared) / POOL_KBITS:.1%}",
            f"{needed_buffer(shared, POOL_KBITS):.2f} s",
            f"{matching_total(bench, raws, ENCODERS[name], worst):.0f} kbit/s")
        if picture and name == names[0]:
            plot(shared, CHANNELS[footage], picture)


def averages(bench: Bench, footage: str, names: Sequence[str]) -> None:
    raws = [bench.programme(MIXED[footage], 60)]
    script.print_header("Encoder", "BD-rate", "Error of the average", "Worst second, dB")
    for name in names:
        constant = [bench.constant(raws, ENCODERS[name], kbits)[0] for kbits in AVERAGES]
        steered = [bench.steered(raws, ENCODERS[name], f"bitrate={kbits}")[0] for kbits in AVERAGES]
        anchor, test = ([encoding.Point(int(stream.bits.sum()), stream.psnr, 0) for stream in curve]
                        for curve in (constant, steered))
        # The constant bitrate's worst second is read off at the size that the steered stream has.
        gains = [stream.worst_second - numpy.polyval(
            numpy.polyfit(numpy.log([other.kbits for other in constant]),
                          [other.worst_second for other in constant], 2), numpy.log(stream.kbits))
                 for stream in steered]
        script.print_row(
            name, f"{encoding.bd_rate(anchor, test, 'psnr'):+.1f}%",
            " ".join(f"{got.kbits / kbits - 1:+.1%}" for got, kbits in zip(steered, AVERAGES)),
            " ".join(f"{gain:+.1f}" for gain in gains))


def minutes(bench: Bench, footage: str, names: Sequence[str]) -> None:
    """The lowest and highest minute of three, with frames left out to lower the frame rate."""
    raw = bench.programme(MIXED[footage], 180)
    file = bench.cache / f"{os.getpid()}.mkv"
    script.print_header("Encoder", *(f"{rate} fps" for rate in FRAME_RATES))
    for name in names:
        encoder, cells = ENCODERS[name], []
        for rate in FRAME_RATES:
            kbits = round(AVERAGES[1] * (rate / FPS) ** 0.5)
            encoding.launch(
                bench.build,
                f"{encoding.reader(raw)} ! videorate ! video/x-raw,framerate={rate}/1 ! "
                f'{LOOKAHEAD} ! clratecontrol bitrate={kbits} encoder="{encoder.element}" ! '
                f'{encoder.parser} ! matroskamux ! filesink location="{file}"')
            bits = [8 * packet.size for packet in encoding.packets(file)]
            errors = numpy.convolve(bits, numpy.ones(60 * rate), "valid") / 60_000 / kbits - 1
            cells.append(f"{errors.min():+.1%} to {errors.max():+.1%}")
        script.print_row(name, *cells)
    file.unlink()


def qualities(bench: Bench, footage: str, names: Sequence[str]) -> None:
    raws = [bench.programme(row, 12) for row in CHANNELS[footage]]
    script.print_header("Encoder", "CRF", "kbit/s", "dB over clx264enc at that CRF")
    for name in names:
        for crf in CRFS:
            wanted = bench.encode(raws, f"{LOOKAHEAD} ! clx264enc threads=1 crf={crf}", "h264parse")
            steered = bench.steered(raws, ENCODERS[name], f"crf={crf}")
            script.print_row(
                name, str(crf), " ".join(f"{stream.kbits:.0f}" for stream in steered),
                " ".join(f"{got.psnr - aim.psnr:+.1f}" for got, aim in zip(steered, wanted)))


def main() -> None:
    parser = script.argument_parser(__doc__)
    parser.add_argument("mode", choices=("pool", "bitrate", "minutes", "crf"))
    parser.add_argument("encoders", nargs="+", choices=ENCODERS)
    parser.add_argument("--set", choices=CHANNELS, default="check", help="the footage")
    parser.add_argument("--cache", type=Path, default=Path("build/steering"),
                        help="folder for decoded excerpts and the baselines' results")
    parser.add_argument("--plot", type=Path, help="image of the first pool's rates")
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    bench = Bench(args.clips, args.build, args.cache)
    if args.mode == "pool":
        pools(bench, args.set, args.encoders, args.plot)
    else:
        run = {"bitrate": averages, "minutes": minutes, "crf": qualities}[args.mode]
        run(bench, args.set, args.encoders)


if __name__ == "__main__":
    main()
