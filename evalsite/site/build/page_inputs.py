"""`page-inputs.json`: what pages are rendered from besides the data files.

It is published, so that `verify` and `publish` can render the pages again.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Final

from pydantic import BaseModel, Field

from evalsite.board.releases.view import ReleaseView
from evalsite.board.visibility.closed_sets import with_sets_closed
from evalsite.config.schema import Language, SiteSettings
from evalsite.site.build.contents import Aliased
from evalsite.site.cache import library_versions, markup_hash, renderer_hash
from evalsite.site.pages.own_pages import OwnPages

PAGE_INPUTS = "page-inputs.json"
VIEW: Final = "rendition"  # the published key of the release's view in that file
# Named one by one, so that a new setting is not published by accident. Pages see no others.
_TEXT_SETTINGS = {"title", "description", "url", "report_url"}
_SHOWN_SETTINGS = {*_TEXT_SETTINGS, "logo", "colours"}


class Inputs(Aliased):
    """The fields that every page-inputs.json has: the renderer's hash and the site's settings."""

    renderer: str
    versions: dict[str, Annotated[str, Field(pattern=r"^[\w.+!]+$")]]  # by package
    languages: list[Language] = Field(min_length=1)
    site: dict[str, Any]

    def settings(self) -> SiteSettings:
        return SiteSettings.model_validate(self.site | {"languages": self.languages})

    def as_bytes(self) -> bytes:
        return json.dumps(self.model_dump(), ensure_ascii=False).encode(errors="backslashreplace")


class PageInputs(Inputs):
    """The page-inputs.json of one release."""

    markup: str | None = None  # `markup_hash` of the HTML in its transcript files
    own_pages: OwnPages = Field(default_factory=OwnPages)
    # The SHA-256 of the manifest of each release in its history. A target may keep another
    # database's release under such a name.
    manifests: dict[str, str] = {}
    view: dict[str, Any] = Field(alias=VIEW)


class TopInputs(Inputs):
    """The page-inputs.json for the files at the site's root and retracted releases' pages."""

    styled_as: str  # the release whose stylesheets and logo the top pages load
    private: list[str] = []  # hashes of the names in the newest release that are private today


def page_inputs(
    release: ReleaseView, settings: SiteSettings, own_pages: OwnPages, manifests: Mapping[str, str]
) -> PageInputs:
    """Collect a release's page inputs. `manifests` has each release's manifest hash, by name."""
    release = with_sets_closed(release)
    past = (snapshot.release for snapshot in release.history)
    return PageInputs(
        **dict(_inputs(settings, [release])),
        markup=markup_hash(),
        own_pages=own_pages,
        manifests={name: manifests[name] for name in past if name in manifests},
        view=release.model_dump(mode="json", exclude={"name", "board"}, exclude_defaults=True),
    )


def top_inputs(
    summaries: Sequence[BaseModel], settings: SiteSettings, styled_as: str, private: Sequence[str]
) -> TopInputs:
    return TopInputs(**dict(_inputs(settings, summaries)), styled_as=styled_as, private=[*private])


def _inputs(settings: SiteSettings, shown: Sequence[BaseModel]) -> Inputs:
    site = settings.model_dump(mode="json", include=_SHOWN_SETTINGS, exclude_none=True)
    return Inputs(
        renderer=renderer_hash(),
        versions=library_versions(),
        languages=settings.languages,
        site=site | {"translations": _translations(settings, shown)},
    )


def _translations(settings: SiteSettings, shown: Sequence[BaseModel]) -> dict[str, dict[str, str]]:
    """The maintainer's translations of the texts that `shown` or the settings contain."""
    if not settings.translations:
        return {}
    # Any other translation may name something private, such as a benchmark.
    dumps = [each.model_dump(mode="json") for each in shown]
    public = _loose([settings.model_dump(include=_TEXT_SETTINGS), dumps])
    return {
        language: {text: own for text, own in texts.items() if _loose(text)[1:-1] in public}
        for language, texts in settings.translations.items()
        if language in settings.languages
    }


def _loose(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).lower().replace("_", " ")
