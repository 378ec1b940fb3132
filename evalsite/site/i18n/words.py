"""Reader-facing wording. A language is one folder under wording/, with a file for each topic."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from evalsite.config.schema import SiteSettings
from evalsite.site.i18n.translation import Translator

WORDING = Path(__file__).parent / "wording"
_TERM = re.compile(r"[A-Za-z][a-z0-9]*([_ ][a-z0-9]+){0,3}")


class Words:
    """Looks up UI text in one language, as in `words("table.rank")`. Pass `count` for plurals."""

    def __init__(self, language: str = "en", translations: Mapping[str, str] = {}) -> None:
        """`translations` maps English texts to the maintainer's own wording in `language`."""
        self.language = language
        own = _read(WORDING / language)
        self._sections = {
            name: english | own.get(name, {}) for name, english in _read(WORDING / "en").items()
        }
        self._translator = Translator(language, translations)
        self._terms = [text for text in translations if _TERM.fullmatch(text)]

    def __call__(self, key: str, **values: object) -> str:
        section, name = key.split(".")
        entry = self._sections[section][name]
        if isinstance(entry, dict):
            entry = entry["one" if values["count"] == 1 else "other"]
        return str(entry).format(**values)

    def section(self, name: str) -> dict[str, Any]:
        return dict(self._sections[name])

    def translate(self, text: str) -> str:
        """Translate a board's English text, such as a title or a label, into this language."""
        return text and self._translator.translate(str(text))

    def own_terms(self) -> dict[str, str]:
        """The maintainer's translations of short names, such as a plugin's rules and measures."""
        return {term.lower().replace("_", " "): self.translate(term) for term in self._terms}


@cache  # a build asks for each language five times or more
def _read(folder: Path) -> Mapping[str, Any]:
    found: dict[str, Any] = {}
    for file in sorted(folder.glob("*.toml")):
        found |= tomllib.loads(file.read_text(encoding="utf-8"))
    return found


def wordings(settings: SiteSettings) -> list[Words]:
    return [Words(each, settings.translations.get(each, {})) for each in settings.languages]
