import unittest

from shop.cart import total


class TotalTest(unittest.TestCase):
    def test_an_empty_cart_is_free(self):
        self.assertEqual(total({}), 0)

    def test_each_unit_is_charged(self):
        self.assertEqual(total({"tea": 2, "mug": 1}), 1700)

    def test_a_coupon_is_taken_off(self):
        self.assertEqual(total({"mug": 1}, coupon="WELCOME"), 810)

    def test_an_unknown_coupon_changes_nothing(self):
        self.assertEqual(total({"mug": 1}, coupon="NOPE"), 900)
