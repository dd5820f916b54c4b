"""Reads and writes the numbers in engine/plan/tuning_constants.cpp."""

import re
from pathlib import Path
from typing import Iterator

from tools.common import script

CONSTANTS = script.ROOT / "engine/plan/tuning_constants.cpp"
NUMBER = re.compile(r"(?<=[{ ])-?\d+\.\d+")
STRUCTS = {name: re.findall(r"^  (\w+)\s+(\w+);", body, re.MULTILINE) for name, body in re.findall(
    r"struct (\w+) {(.*?)};", CONSTANTS.with_name("tuning.hpp").read_text(), re.DOTALL)}


def names_in(struct: str) -> Iterator[str]:
    for kind, member in STRUCTS[struct]:
        yield from [member] if kind == "double" else (f"{member}.{name}" for name in names_in(kind))


NAMES = list(names_in("Tunings"))


def read(file: Path) -> dict[str, float]:
    return dict(zip(NAMES, map(float, NUMBER.findall(file.read_text())), strict=True))


def write(file: Path, constants: dict[str, float]) -> None:
    values = (f"{constants[name]:.3f}" for name in NAMES)
    file.write_text(NUMBER.sub(lambda _: next(values), file.read_text()))
