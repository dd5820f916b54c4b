"""The fitter's reader and writer of the fitted constants."""

import shutil
import sys
import tempfile
import unittest
from pathlib import Path

from support import ROOT

sys.path.insert(0, str(ROOT))
from tools.fit import tuning_file  # noqa: E402


class TuningFile(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.file = Path(shutil.copy(tuning_file.CONSTANTS, folder.name))

    def test_what_is_read_is_written_back_unchanged(self):
        tuning_file.write(self.file, tuning_file.read(self.file))
        self.assertEqual(self.file.read_text(), tuning_file.CONSTANTS.read_text())

    def test_each_number_goes_to_the_member_of_its_name(self):
        constants = {name: -1.0 - place for place, name in enumerate(tuning_file.NAMES)}
        tuning_file.write(self.file, constants)
        self.assertEqual(tuning_file.read(self.file), constants)
        text = self.file.read_text()
        for name in "persistence.odds", "x265_slow.window.smoothing", "deep_average.settling_time":
            self.assertIn(f".{name.split('.')[-1]} = {constants[name]:.3f}", text)


if __name__ == "__main__":
    unittest.main()
