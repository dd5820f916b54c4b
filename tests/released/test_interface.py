"""Everything that version 0.2.0 offered is still there. Additions are free.

Arguments: the meta library, then the elements that this build has.
"""

import configparser
import sys
import unittest
from pathlib import Path

from describe import GObject, Gst, describe

FOLDER = Path(__file__).resolve().parent / "0.2.0"
RELEASED = (FOLDER / "interface.txt").read_text().splitlines()
LIBRARY, *BUILT = sys.argv[1:]


class InterfaceTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.today = list(describe(LIBRARY, BUILT))
        cls.released = [fact for fact in RELEASED if fact.split()[0] in (*BUILT, "library")]

    def test_properties_values_and_symbols_are_kept(self):
        facts = [fact for fact in self.released if fact.split()[1] != "pad"]
        self.assertGreater(len(facts), 100)
        self.assertEqual([fact for fact in facts if fact not in self.today], [])

    def test_pads_take_all_that_they_took(self):
        def pads(facts):
            parts = (fact.split(" ", 3) for fact in facts if fact.split()[1] == "pad")
            return {(element, pad): Gst.Caps.from_string(caps) for element, _, pad, caps in parts}

        today, released = pads(self.today), pads(self.released)
        self.assertEqual(len(released), 2 * len(BUILT))
        for pad, caps in released.items():
            with self.subTest(pad):
                self.assertTrue(caps.is_subset(today[pad]) or caps.subtract(today[pad]).is_empty())

    def test_saved_presets_set_every_property(self):
        bins = [name for name in BUILT if name.endswith("bin")]
        if not bins:
            self.skipTest("no bin was built")
        Gst.Preset.set_app_dir(str(FOLDER))
        for name in bins:
            element = Gst.ElementFactory.make(name)
            file = configparser.ConfigParser(interpolation=None)
            file.read(FOLDER / f"{element.__gtype__.name}.prs")
            self.assertGreater(len(file["Saved"]), 8)
            self.assertTrue(element.load_preset("Saved"))
            for key, text in file["Saved"].items():
                with self.subTest(f"{name} {key}"):
                    value = GObject.Value(element.find_property(key).value_type,
                                          element.get_property(key))
                    self.assertEqual(Gst.value_serialize(value), text)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
