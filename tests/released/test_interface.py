"""Everything that version 0.1.0 offered is still there. Additions are free.

Arguments: the meta library, then the elements that this build has.
"""

import sys
import unittest
from pathlib import Path

from describe import Gst, describe

RELEASED = (Path(__file__).parent / "0.1.0/interface.txt").read_text().splitlines()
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
                self.assertTrue(caps.subtract(today[pad]).is_empty() or today[pad].is_any())


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
