"""Reads tools/footage.toml, and checks clips against it."""

import hashlib
import re
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from tools.common import script

LIST = script.ROOT / "tools/footage.toml"


@dataclass(frozen=True)
class Clip:
    """The list explains the fields."""

    repository: str
    commit: str
    licence: str
    may_fit: bool
    file: str
    path: str
    sha256: str
    parts: tuple[str, ...] = ()
    stream: int | None = None
    cuts: str = ""
    gradual: str = ""
    ignore: str = ""
    labels: str = ""

    @property
    def is_pictures(self) -> bool:
        return self.path.endswith("/") and not self.parts

    def checksum(self, file: Path) -> str:
        if self.is_pictures or self.stream is not None:
            # The container that FFmpeg wrote has its version in it, and may have random numbers.
            output = script.run(["ffmpeg", "-i", file, "-map", "0:v", "-c", "copy", "-f", "hash",
                                 "-hash", "sha256", "-"]).stdout
            return output.strip().removeprefix("SHA256=")
        return hashlib.sha256(file.read_bytes()).hexdigest()


_TABLES = tomllib.loads(LIST.read_text(encoding="utf-8"))
CLIPS = {clip["file"]: Clip(source["repository"], source["commit"], source["licence"],
                            source.get("may_fit", False), **clip)
         for source in _TABLES["sources"] for clip in source["clips"]}
USES = _TABLES["uses"]


def checked(folder: Path, name: str) -> Path:
    """The path of a listed clip. Ends the script if the file is missing or is another video."""
    clip, file = CLIPS[name], folder / name
    if not file.exists():
        sys.exit(f"{file} is missing. It comes from {clip.repository}: see {LIST}")
    if (found := clip.checksum(file)) != clip.sha256:
        sys.exit(f"{file} has the checksum {found}, but {LIST} has {clip.sha256}")
    return file


def for_fitting(folder: Path, name: str) -> Path:
    """As `checked`, but also ends the script unless the clip's licence allows fitting."""
    if not CLIPS[name].may_fit:
        sys.exit(f"{name} is only for measuring: its source lacks may_fit in {LIST}")
    return checked(folder, name)


def frame_ranges(listing: str) -> list[tuple[int, int]]:
    """The first and last frames: "3,7-9" is (3, 3) and (7, 9)."""
    return [(int(first), int(last or first))
            for first, last in re.findall(r"(\d+)(?:-(\d+))?", listing)]
