import unittest

from intervals import merge


class Merging(unittest.TestCase):
    def test_a_long_interval_swallows_several(self):
        self.assertEqual(merge([(0, 10), (1, 2), (4, 5), (12, 13)]), [(0, 10), (12, 13)])
