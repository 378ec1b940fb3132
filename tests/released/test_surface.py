from tests.released.surface import pinned, surface


def test_nothing_public_is_gone():
    """If a text was reworded, declare its former wording in site/i18n/stored_texts.py."""
    assert sorted(pinned() - surface()) == []


def test_nothing_is_public_by_accident():
    """What is new here must work in every later release. If that is meant, pin it."""
    assert sorted(surface() - pinned()) == []
