"""Server-sent events, read from the whole text of a response."""

import re

_LINE_END = re.compile(r"\r\n|\n|\r")  # not splitlines: a reply may hold U+2028


def event_data(text: str) -> list[str]:
    """The data of each server-sent event in a text, in order. Empty if it is no stream."""
    events: list[list[str]] = [[]]
    for line in _LINE_END.split(text.removeprefix("\ufeff")):
        if line.startswith("data:"):
            events[-1].append(line[len("data:") :].strip(" "))
        elif not line:
            events.append([])
    return [data for lines in events if (data := "\n".join(lines))]
