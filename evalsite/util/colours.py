"""Adjusting a maintainer's colours until text on them is readable (WCAG contrast)."""

import colorsys

_WHITE, _BLACK = "#ffffff", "#000000"


def as_header(colour: str) -> str:
    """The colour, darkened until even the header's faintest text is readable on it."""
    return _shade(colour, _WHITE, 12)


def accent_variables(accent: str) -> dict[str, tuple[str, str]]:
    """CSS variables for an accent colour, each as (light theme, dark theme)."""
    # The contrast is above WCAG's minimum, because some text stands on tinted backgrounds.
    return {
        "accent": (_shade(accent, _WHITE, 6), _shade(accent, _BLACK, 10)),
        "shade": (_shade(accent, _BLACK, 9), _shade(accent, _WHITE, 6)),
    }


def _shade(colour: str, against: str, ratio: float) -> str:
    """The nearest colour of the same hue whose contrast with white or black reaches `ratio`."""
    hue, lightness, saturation = colorsys.rgb_to_hls(*_channels(colour))
    step = -0.01 if against == _WHITE else 0.01
    while _contrast(colour, against) < ratio:
        lightness = min(max(lightness + step, 0), 1)
        channels = colorsys.hls_to_rgb(hue, lightness, saturation)
        colour = "#" + bytes(round(255 * channel) for channel in channels).hex()
    return colour


def _contrast(first: str, second: str) -> float:
    darker, lighter = sorted(map(_luminance, (first, second)))
    return (lighter + 0.05) / (darker + 0.05)


def _luminance(colour: str) -> float:
    red, green, blue = (
        channel / 12.92 if channel <= 0.04045 else ((channel + 0.055) / 1.055) ** 2.4
        for channel in _channels(colour)
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def _channels(colour: str) -> list[float]:
    digits = colour[1:] if len(colour) == 7 else "".join(2 * digit for digit in colour[1:])
    return [byte / 255 for byte in bytes.fromhex(digits)]
