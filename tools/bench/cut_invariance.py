"""How many changes of shot differ when a clip is framed, scaled, graded, held or recoded.

That needs no labels. The last two columns do: the labelled cuts that cllookahead misses, and those
of them that x264 finds.
"""

import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from tools.bench import cuts
from tools.bench.scene_scores import Labels, Span, Tally, listed_labels, tally
from tools.bench.scene_variants import PLAIN, VARIANTS, Variant
from tools.common import excerpts, footage, script


@dataclass(frozen=True)
class Outcome:
    cuts: Tally = Tally()  # Against the plain clip's, as is `both`.
    both: Tally = Tally()
    missed: int = 0
    found_by_x264: int = 0

    def __add__(self, other: "Outcome") -> "Outcome":
        return Outcome(self.cuts + other.cuts, self.both + other.both, self.missed + other.missed,
                       self.found_by_x264 + other.found_by_x264)

    def cells(self) -> list[str]:
        return [changed(self.cuts), changed(self.both), str(self.missed), str(self.found_by_x264)]


def changed(spans: Tally) -> str:
    plain = max(len(spans.found) + len(spans.missed), 1)
    return f"{spans} ({(len(spans.missed) + len(spans.false)) / plain:.1%})"


def compare(raw: Path, variant: Variant, plain: list[Span], labels: Labels) -> Outcome:
    # A cut shows on the next frame that is not left out.
    slack = max(variant.hold - 1, 1)
    spans = [variant.in_plain_frames(span) for span in cuts.cllookahead("", raw)]
    missed = list(labels.score(spans, slack).cuts.missed)
    peer = [variant.in_plain_frames(span) for span in cuts.x264(raw)] if missed else []
    only_cuts = ([span for span in each if span.is_cut] for each in (plain, spans))
    return Outcome(tally(next(only_cuts), next(only_cuts), [], slack),
                   tally(plain, spans, [], slack), len(missed),
                   len(tally(missed, peer, [], slack).found))


def main() -> None:
    parser = script.argument_parser(__doc__)
    parser.add_argument("--sets", nargs="+", choices=cuts.SETS, default=["check", "fit"])
    arguments = parser.parse_args()
    cuts.load_plugins(arguments.build)

    columns = ("Cuts lost / gained", "With transitions", "Labelled cuts missed", "x264 finds")
    by_variant: dict[str, Outcome] = defaultdict(Outcome)
    script.print_header("Clip", *columns)
    for name in (name for each in arguments.sets for name in footage.USES[f"cuts-{each}"]):
        total = Outcome()
        with tempfile.TemporaryDirectory() as scratch:
            plain, raw = Path(scratch) / "plain.y4m", Path(scratch) / "variant.y4m"
            excerpts.decode_file(footage.checked(arguments.clips, name), plain, PLAIN)
            spans = cuts.cllookahead("", plain)
            for title, variant in VARIANTS.items():
                variant.write(plain, raw)
                outcome = compare(raw, variant, spans, listed_labels(name))
                total += outcome
                by_variant[title] += outcome
        script.print_row(name, *total.cells())

    script.print_header("Variant", *columns)
    for title, outcome in by_variant.items():
        script.print_row(title, *outcome.cells())
    script.print_row("All", *sum(by_variant.values(), Outcome()).cells())


if __name__ == "__main__":
    main()
