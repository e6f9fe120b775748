import unittest

from intervals import merge


class Merging(unittest.TestCase):
    def test_intervals_that_overlap_are_joined(self):
        self.assertEqual(merge([(3, 6), (1, 4)]), [(1, 6)])

    def test_an_interval_within_another_changes_nothing(self):
        self.assertEqual(merge([(1, 9), (2, 3)]), [(1, 9)])
