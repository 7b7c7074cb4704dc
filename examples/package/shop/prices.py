PRICES = {"tea": 400, "mug": 900}
COUPONS = {"WELCOME": 10}


def price_of(product):
    """In cents."""
    return PRICES[product]


def discounted(cents, coupon):
    """The amount after the coupon's percentage is taken off. An unknown coupon, or None, takes nothing off."""
    return cents * (100 - COUPONS.get(coupon, 0)) // 100
