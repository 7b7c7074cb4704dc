"""A draft can be a Pydantic model. Checks receive it typed, and so does the caller."""

from datetime import date

from pydantic import BaseModel

import redraft


class Booking(BaseModel):
    guest: str
    arrives: date
    leaves: date


def three_nights(booking: Booking):
    """the stay is three nights long"""
    nights = (booking.leaves - booking.arrives).days
    return nights == 3, f"the stay has {nights} nights, not 3"


result = redraft.refine(
    task="Record this booking: a room for the Red Team, three nights from 30 May 2031.",
    output=Booking,
    checks=three_nights,
)
print(repr(result.draft), result.exit)
