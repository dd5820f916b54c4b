"""Writes the clips in tools/footage.toml from clones of their repositories, and checks them."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.common import footage, script
from tools.common.footage import Clip


def read_source(clip: Clip, clone: Path) -> bytes:
    """The clip's files in the repository, end to end."""
    paths = [clip.path + part for part in clip.parts or ("",)]
    if clip.is_pictures:
        listing = script.run(["git", "-C", clone, "ls-tree", "--name-only", clip.commit, clip.path])
        numbered = re.findall(r"^(.*?(\d+)\.(?:png|jpe?g))$", listing.stdout, re.MULTILINE)
        paths = [path for path, _ in sorted(numbered, key=lambda each: int(each[1]))]
    result = subprocess.run(["git", "-C", clone, "show", *(f"{clip.commit}:{p}" for p in paths)],
                            stdout=subprocess.PIPE)
    if result.returncode != 0:
        sys.exit(f"{clone} lacks the source of {clip.file}")
    return result.stdout


def write_clip(clip: Clip, data: bytes, file: Path) -> None:
    if not clip.is_pictures and clip.stream is None:
        file.write_bytes(data)
        return
    if not clip.is_pictures:
        reading, writing = "", f"-map 0:{clip.stream} -c copy"
    elif file.suffix == ".y4m":
        reading, writing = "-framerate 25 -f image2pipe -c:v png", "-pix_fmt yuv420p"
    else:
        reading, writing = "-framerate 25 -fflags +genpts -f mjpeg", "-c copy"
    with tempfile.NamedTemporaryFile() as source:
        Path(source.name).write_bytes(data)
        script.run(["ffmpeg", *reading.split(), "-i", source.name, *writing.split(), file])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="folder with the clones, each as OWNER/NAME")
    parser.add_argument("clips", type=Path, help="folder to write to; files in it are kept")
    arguments = parser.parse_args()
    arguments.clips.mkdir(parents=True, exist_ok=True)
    for name, clip in footage.CLIPS.items():
        clone, file = arguments.clones / clip.repository, arguments.clips / name
        if not file.exists() and clone.exists():
            write_clip(clip, read_source(clip, clone), file)
        if file.exists():
            print(footage.checked(arguments.clips, name))
        else:
            print(f"Left out {name}, which needs a clone in {clone}", file=sys.stderr)


if __name__ == "__main__":
    main()
