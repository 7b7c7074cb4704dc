"""Figures as the pages write them."""

import html
import re

import pytest

from redraft.reports.words import percent


def words_of(page):
    """What a reader sees, without scripts."""
    return " ".join(html.unescape(re.sub(r"(?s)<script.*?</script>|<[^>]*>", " ", page.partition("<body>")[2])).split())


@pytest.mark.parametrize(("share", "text"), [(0, "0%"), (0.001, "<1%"), (0.999, ">99%"), (1, "100%")])
def test_a_share_is_never_rounded_to_all_or_none(share, text):
    assert percent(share) == text
