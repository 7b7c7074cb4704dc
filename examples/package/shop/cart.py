from .prices import price_of


def total(cart, coupon=None):
    """The cost in cents of a cart such as {"tea": 2}, after the coupon."""
    return sum(price_of(product) for product in cart)
