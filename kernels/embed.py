#!/usr/bin/env python3
"""Joins OpenCL C files into one program, as a C++ string literal to be included."""

import argparse
import json
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("sources", type=Path, nargs="+")
    arguments = parser.parse_args()
    lines: list[str] = []
    for source in arguments.sources:
        # The marker makes a build log name the real file and line.
        lines.append(f'#line 1 "{source.name}"\n')
        lines.extend(source.read_text(encoding="ascii").splitlines(keepends=True))
    arguments.output.write_text("".join(json.dumps(line) + "\n" for line in lines))


if __name__ == "__main__":
    main()
