"""Changes to a clip that must leave its cuts and transitions where they are."""

import math
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from tools.bench.scene_scores import Span
from tools.common import excerpts, script

SIDE = 640  # The longer one of the plain clip, at most.
PLAIN = (f"scale='min({SIDE},iw)':'min({SIDE},ih)':force_original_aspect_ratio=decrease"
         ":force_divisible_by=2,settb=1/24,setpts=N,fps=24")
UPRIGHT = "iw:2*trunc(max(iw*8/9\\,ih*3/4))"


@dataclass(frozen=True)
class Variant:
    filters: str = "null"
    crf: int | None = None  # If given, it is coded and decoded.
    rate: Fraction = Fraction(1)  # Its frames for each of the plain clip.
    hold: int = 1  # Of so many frames, it shows only the first.

    def write(self, plain: Path, raw: Path) -> None:
        if self.crf is None:
            excerpts.decode_file(plain, raw, self.filters)
            return
        coded = raw.with_suffix(".mkv")
        script.run(["ffmpeg", "-y", "-i", plain, "-vf", self.filters, "-c:v", "libx264", "-threads",
                    "1", "-preset", "superfast", "-crf", str(self.crf), coded])
        excerpts.decode_file(coded, raw, "null")

    def in_plain_frames(self, span: Span) -> Span:
        return Span(*(math.floor((frame + 0.5) / self.rate) for frame in span))


VARIANTS = {
    "black bars": Variant(f"pad={UPRIGHT}:0:(oh-ih)/2"),
    "coloured bars": Variant("pad=2*trunc(iw*0.8):ih:(ow-iw)/2:0:0xe0c040"),
    "blurred copy": Variant(f"split[a][b];[a]pad={UPRIGHT}[c];[b]split[d][e];"
                            "[d]crop=iw/3:ih,scale=24:48,boxblur=2[f];"
                            "[f][c]scale2ref[g][h];[h]nullsink;[g][e]overlay=0:(H-h)/2,setsar=1"),
    "still panel": Variant("pad=2*trunc(iw*0.8):ih:0:0:white,drawtext=font=sans:fontsize=14"
                           f":expansion=none:x=w*0.64:y=4:textfile={script.ROOT}/LICENSE"),
    "half size": Variant("scale=2*trunc(iw/4):2*trunc(ih/4)"),
    "double size": Variant("scale=2*iw:2*ih:flags=bilinear"),
    "flat grade": Variant("eq=contrast=0.4:saturation=0.5"),
    "grain": Variant("noise=c0s=20:c0f=t"),
    "flicker": Variant("eq=eval=frame:brightness=0.02*sin(n*2.1):contrast=1+0.06*sin(n*n)"),
    "on twos": Variant("select='not(mod(n,2))',fps=24", crf=20, hold=2),
    "on threes": Variant("select='not(mod(n,3))',fps=24", hold=3),
    "24 shown at 60": Variant("fps=60", rate=Fraction(5, 2)),
    "recoded": Variant(crf=32),
}
