"""Runs scripts/check-layers on small trees, each with one line to judge."""

import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import ROOT

META = "gst/lib/meta/meson.build"
PLAN = "engine/plan/meson.build"


def complaints(name, line):
    with tempfile.TemporaryDirectory() as folder:
        files = {"gst/lib/encode/meson.build": "encode_dep = declare_dependency()", name: line}
        for path, text in files.items():
            Path(folder, path).parent.mkdir(parents=True)
            Path(folder, path).write_text(text + "\n")
        Path(folder, "scripts").mkdir()
        script = shutil.copy(ROOT / "scripts/check-layers", Path(folder, "scripts"))
        subprocess.run(["git", "init", "--quiet", folder], check=True)
        result = subprocess.run([script], capture_output=True, text=True, check=False)
        return result.returncode, result.stderr.split(":")[0]


@unittest.skipUnless(shutil.which("git"), "the check needs git")
class Layers(unittest.TestCase):
    def test_what_points_downward_passes(self):
        self.assertEqual(complaints("gst/lib/bin/meson.build", "x = [encode_dep]"), (0, ""))
        self.assertEqual(complaints("gst/log/a.cpp", "#include <gst/video/video.h>"), (0, ""))

    def test_what_points_upward_or_sideways_fails(self):
        for name, line in (
            (META, "files('../encode/a.cpp')"),
            (META, "files('..' / 'encode' / 'a.cpp')"),
            (META, "files(meson.project_source_root() / 'gst/lib/encode/a.cpp')"),
            (META, "files(join_paths(meson.project_source_root(), 'gst/lib/encode/a.cpp'))"),
            (META, "x = [encode_dep]"),
            (META, "x = [engine_dep]"),
            (PLAN, "x = [gst_dep]"),
            (PLAN, "dependency('gobject-2.0')"),
            ("engine/plan/a.cpp", "#include <gio/gio.h>"),
            ("gst/lib/meta/a.cpp", '#include "gst/lib/encode/a.hpp"'),
            ("gst/lib/meta/a.cpp", "#include <gst/lib/encode/a.hpp>"),
        ):
            with self.subTest(line):
                self.assertEqual(complaints(name, line), (1, name))


if __name__ == "__main__":
    unittest.main()
