"""Names as file names, and scores as text."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalsite.core.description import Scale
from evalsite.site.templating import number, position
from evalsite.util.text import slug
from tests.support.renderings import awkward_text

RATING = Scale(low=1, high=10, factor=1)


@given(st.lists(awkward_text | st.sampled_from(["a", "A", "a ", "..", "a/b", "con"]), unique=True))
def test_different_names_get_different_safe_file_names(names):
    slugs = [slug(name) for name in {*names, *map(slug, names)}]
    assert len(set(slugs)) == len(slugs)
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", each) for each in slugs)
    assert "con" not in slugs


@pytest.mark.parametrize(
    ("value", "scale", "shown", "along"),
    [
        (66.6666, Scale(), "66.7", 66.7),
        (-0.001, Scale(), "0.0", 0),
        (100, Scale(), "100.0", 100),
        (5.5, RATING, "5.50", 50),
        (1, RATING, "1.00", 0),
    ],
)
def test_percentages_have_one_decimal_and_ratings_two(value, scale, shown, along):
    assert (number(value, scale), position(value, scale)) == (shown, along)
