"""The settings of evalsite.toml. The docstring under each one becomes its entry in the manual."""

import datetime
import os
import re
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    field_validator,
    model_validator,
)

from evalsite.core.bilingual import bilingual
from evalsite.core.description import TranscriptPolicy
from evalsite.core.hashing import digest
from evalsite.util import colours
from runners import Access, Sampling
from runners.facts import Context, HomePage, License, Parameters, ReleaseDate

_REPORT_URL = re.compile(r"(https?://[^\s?#]+/issues/new|mailto:[^\s?#@]+@[^\s?#@]+)(\?[^\s#]*)?")

DIMENSION_TITLES = {
    "semantics": bilingual("Semantics", "语义"),
    "code": bilingual("Code", "代码"),
    "alignment": bilingual("Alignment", "对齐"),
    "agent": bilingual("Agent", "智能体"),
    "safety": bilingual("Safety", "安全"),
    "factuality": bilingual("Factuality", "事实性"),
}


class Table(BaseModel):
    """Base class of a table in evalsite.toml. It is immutable, and rejects unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


Language = Literal["en", "zh"]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Colours(Table):
    accent: str | None = None
    """The colour of links, leaders and shading, such as `"#1d4ed8"`."""
    header: str | None = None
    """The header's colour, such as `"#111c3a"`. It must be dark."""

    @field_validator("accent", "header")
    @classmethod
    def _is_colour(cls, colour: str) -> str:
        if not re.fullmatch(r"#([0-9a-fA-F]{3}){1,2}", colour):
            raise ValueError('must be a colour such as "#1d4ed8"')
        return colour

    @field_validator("header")
    @classmethod
    def _is_dark(cls, colour: str) -> str:
        darker = colours.as_header(colour)
        if darker != colour:
            raise ValueError(f'is too light for the text on it. Try "{darker}" or a darker colour')
        return colour


class SiteSettings(Table):
    title: str = bilingual("LLM Leaderboard", "大模型排行榜")
    """The board's name."""
    description: str | None = None
    """A sentence shown on the overview page."""
    url: str | None = None
    """The URL at which the site will be published."""
    languages: list[Language] = Field(["en", "zh"], min_length=1)
    """English, Simplified Chinese or both. Readers arrive at the first."""
    translations: dict[Language, dict[str, str]] = {}
    """[Your own titles and labels](guides/site.md#translating-your-own-text) in the other
    language."""
    logo: str | None = None
    """An image in `site/pages/`, such as `"logo.svg"`."""
    colours: Colours = Field(default_factory=Colours)
    """[The site's colours](guides/site.md#settings)."""
    currency: str = "USD"
    """The currency of the models' prices."""
    report_url: str | None = None
    """Where readers [report a wrong grade](guides/site.md#reports-of-wrong-grades)."""

    @field_validator("url")
    @classmethod
    def _is_address(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("must be an address such as https://example.org/board/")
        return url.rstrip("/") + "/"

    @field_validator("report_url")
    @classmethod
    def _takes_reports(cls, url: str) -> str:
        if not _REPORT_URL.fullmatch(url):
            raise ValueError(
                "must be the address of a new issue on GitHub or GitLab, such as "
                "https://github.com/OWNER/REPOSITORY/issues/new, or mailto:grades@example.org"
            )
        return url

    @field_validator("languages")
    @classmethod
    def _has_each_once(cls, languages: list[Language]) -> list[Language]:
        if len(set(languages)) < len(languages):
            raise ValueError("must name each language once")
        return languages

    def folder(self, language: str) -> str:
        """The folder of a language's pages in a release, as in "zh/". "" for the first one."""
        return "" if language == self.languages[0] else f"{language}/"


class SamplingSettings(Table):
    temperature: NonNegativeFloat | None = None
    """The sampling temperature. 0 takes the likeliest token each time."""
    max_tokens: PositiveInt | None = None
    """The output limit. A longer reply is truncated."""
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    """Draw from the likeliest tokens that add up to this probability."""
    top_k: PositiveInt | None = None
    """Draw from this many of the likeliest tokens."""
    min_p: Annotated[float, Field(ge=0, le=1)] | None = None
    """Leave out tokens below this share of the likeliest one's probability."""
    presence_penalty: float | None = None
    """A penalty on tokens that have already occurred."""
    frequency_penalty: float | None = None
    """A penalty on tokens, by how often they have occurred."""
    repetition_penalty: Annotated[float, Field(gt=0)] | None = None
    """A factor that penalises repeated tokens; 1 is no penalty."""
    seed: int | None = None
    """The random seed. The repeat's number is added to it."""
    stop: list[Annotated[str, Field(min_length=1)]] | None = None
    """A list of stop sequences, which end the reply."""

    def given(self) -> Sampling:
        """The sampling settings that are not None, as a dict."""
        return self.model_dump(exclude_none=True)


class Price(Table):
    """A model's price per million tokens, in the site's currency."""

    input: NonNegativeFloat
    """The price of a million input (prompt) tokens."""
    output: NonNegativeFloat
    """The price of a million output tokens, reasoning included."""

    def of(self, prompt_tokens: float, completion_tokens: float) -> float:
        """The cost of these numbers of prompt and completion tokens."""
        return (prompt_tokens * self.input + completion_tokens * self.output) / 1_000_000


class ModelEntry(Table):
    """The keys of `[models.ID]` that all models have. Each runner declares its own further keys."""

    runner: str = "openai"
    """One of the runners below, or a [plugin](guides/plugins.md). A `provider` brings its own."""
    model: str | None = None
    """The model's name in the API, a Hub name, a folder, or a pattern of folders for a
    [sweep](guides/sweeps.md). Default: the id."""
    formerly: list[Text] = []
    """The model's earlier ids, whose replies and history it keeps."""
    title: Text | None = None
    """The model's name on the site. Default: the id."""
    sampling: SamplingSettings = Field(default_factory=SamplingSettings)
    """[Sampling settings](#sampling) that override the benchmark's. The site shows the
    difference."""
    take: PositiveInt = 1
    """Raise this number to ask the model everything again, ignoring its cached replies."""
    evaluate: bool = True
    """False for a model that only judges, or whose results are imported."""
    private: bool = False
    """True keeps the model [off the site](guides/visibility.md#private-models-and-benchmarks). A
    sweep is private by default."""
    organization: str | None = None
    """The model's maker, as shown on the site."""
    region: str | None = None
    """Where the model is made, as shown on the site."""
    access: Access | None = None
    """How the public can use the model. Default: the runner's."""
    version: str | None = None
    """The exact version, where the runner cannot tell, as for a chat page."""
    url: HomePage | None = None
    """The model's home page, one of its [facts](guides/site.md#model-facts). A server's address is
    `base_url`. Default: its public page on the Hub."""
    released: ReleaseDate | None = None
    """The model's release date, such as `2026-11-03`."""
    parameters: Parameters | None = None
    """The model's parameter count, such as `32e9` or `"32B"`. Default: the checkpoint's."""
    context: Context | None = None
    """The model's context window in tokens, such as `131072` or `"128k"`. Default: the
    checkpoint's."""
    license: License | None = None
    """The licence of the model's weights. Default: that of its model card."""
    price: Price | None = None
    """What the model [costs](guides/cost.md), in the site's `currency`."""
    count_failures_wrong: bool | list[str] = False
    """The benchmarks, or true for all, on which [a few failed requests count
    wrong](guides/failures.md#requests-that-always-fail)."""
    accept_replies: bool | list[str] = False
    """The benchmarks, or true for all, on which the model's replies count even if they [look like
    noise, or its served name changed](guides/failures.md#broken-servers)."""

    @field_validator("formerly", mode="before")
    @classmethod
    def _may_be_one(cls, ids: object) -> object:
        return [ids] if isinstance(ids, str) else ids


class Correction(Table):
    answer: Text
    """The right answer."""
    reason: Text
    """The reason for the correction, shown on the methodology page."""

    @field_validator("answer", mode="before")
    @classmethod
    def _may_be_a_number(cls, answer: object) -> object:
        return str(answer) if type(answer) in (int, float) else answer


class BenchmarkEntry(Table):
    """The keys of `[benchmarks.NAME]` that all benchmarks have. Subclass it to add keys."""

    kind: str | None = None
    """The kind of your own questions, a [plugin](guides/plugins.md), or a built-in that is listed
    under another name."""
    categories: list[str] | None = Field(None, min_length=1)
    """The categories to ask, as a list. Default: all."""
    sample: PositiveInt | None = None
    """The size of a [seeded sample](guides/running.md#trial-runs-and-samples). Default: all."""
    seed: int = 0
    """The random seed of the sample and of shuffled options."""
    edition: Path | None = None
    """A file of the question ids to ask, as [`refresh`](guides/updating-questions.md) writes it.
    Default: all."""
    exclude: dict[str, Text] = {}
    """For each question id, why that question is [left
    out](guides/updating-questions.md#excluding-a-question-or-correcting-its-key)."""
    corrections: dict[str, Correction] = {}
    """For each question id, a corrected answer key."""
    sampling: SamplingSettings = Field(default_factory=SamplingSettings)
    """[Sampling settings](#sampling) for all models. Default: the benchmark's."""
    judge: str | None = None
    """The id of the model that judges this benchmark, or hosts its game. Default: that of
    `[judge]`."""
    repeats: PositiveInt | None = None
    """How often each question is asked. Default: that of the last run, or 1."""
    title: str | None = None
    """The benchmark's name on the site. Default: the benchmark's."""
    dimension: str | None = None
    """The [dimension](#dimensionsname) that the benchmark counts towards. Default: the
    benchmark's."""
    private: bool = False
    """True keeps the benchmark [off the
    site](guides/visibility.md#private-models-and-benchmarks)."""
    closed: bool = False
    """True for a [closed set](guides/visibility.md#closed-sets), whose text is never published."""
    validation: str | None = None
    """For a closed set: the benchmark that is its public part."""
    transcripts: TranscriptPolicy | None = None
    """[Which replies the site shows](guides/visibility.md#transcripts). Default: the
    benchmark's."""

    @field_validator("exclude", "corrections", mode="before")
    @classmethod
    def _gives_reasons(cls, amendments: object) -> object:
        if not isinstance(amendments, dict):
            raise ValueError(
                'must give a reason for each id, as in exclude = { q1 = "Why" } or '
                'corrections = { q1 = { answer = "7", reason = "Why" } }'
            )
        return amendments

    @property
    def settings_digest(self) -> str:
        """Hash of the settings that affect scores, without reasons for excluding or correcting."""
        keys = {id: correction.answer for id, correction in self.corrections.items()}
        amended = {"exclude": sorted(self.exclude) or None, "corrections": keys or None}
        return digest(self.protocol_settings() | amended)

    def protocol_settings(self) -> dict[str, Any]:
        """The settings that affect scores and are not at their default."""
        shown_only = {"title", "description", "label", "dimension", "closed", "transcripts"}
        left_out = shown_only | {"private", "validation", "repeats", "judge"}
        found = self.model_dump(mode="json", exclude=left_out, exclude_defaults=True)
        # Or a result from Windows would be outdated everywhere else.
        return found | {k: v.as_posix() for k, v in self if k in found and isinstance(v, Path)}


class JudgedEntry(BenchmarkEntry):
    judge_template: Path | None = None
    """A file with [the judge's prompt](guides/judges.md#the-judges-prompt). Default: our
    wording."""


class JudgeSettings(Table):
    model: str
    """The id of the model that [judges](guides/judges.md)."""


class DimensionSettings(Table):
    title: str | None = None
    """The dimension's name on the site."""
    weight: NonNegativeFloat = 1
    """The dimension's weight in the overall score."""


class ReportedSettings(Table):
    show: list[str] = []
    """The [shipped tables](guides/importing.md#reported-figures) to show, by name or by benchmark,
    or `["all"]`."""
    hide: list[str] = []
    """The shipped or imported tables to hide, by name or by benchmark."""


class Notice(Table):
    """`[[notices]]`: a maintainer's message about releases, models, benchmarks or questions."""

    text: Text
    """The text that readers see."""
    date: datetime.date | None = None
    """The date shown with the notice."""
    release: str | None = None
    """The release that the notice is about. Default: all, and the draft."""
    model: str | None = None
    """The model that the notice is about. Default: all."""
    benchmark: str | None = None
    """The benchmark that the notice is about. Default: all."""
    questions: list[str] = []
    """The ids of the questions that the notice is about, in its `benchmark`. Default: all."""
    withdrawn: bool = False
    """Mark those results as withdrawn, wherever they are shown."""
    remove_transcripts: bool = False
    """Take those transcripts off the site."""
    retracted: bool = False
    """Take the whole `release` off the site. Only this text stays at its address."""

    @field_validator("release", mode="before")
    @classmethod
    def _may_be_a_date(cls, release: object) -> object:
        return release.isoformat() if isinstance(release, datetime.date) else release

    @field_validator("questions", mode="before")
    @classmethod
    def _may_be_numbers(cls, ids: object) -> object:
        return [str(id) if type(id) is int else id for id in ids] if isinstance(ids, list) else ids

    @model_validator(mode="after")
    def _names_enough(self) -> Self:
        if self.retracted and (not self.release or self.model or self.benchmark):
            raise ValueError(
                "a release is retracted whole, so give its `release`, and no `model` or `benchmark`"
            )
        if self.questions and not self.benchmark:
            raise ValueError("it names questions, so give their `benchmark`")
        if self.withdrawn and (self.questions or not (self.model or self.benchmark)):
            raise ValueError(
                "whole results are withdrawn, so give a `model`, a `benchmark` or both"
            )
        return self

    def covers(self, benchmark: str | None, composite: str | None) -> bool:
        """Whether the notice is about this benchmark, the composite that it is in, or all."""
        return self.benchmark in (None, benchmark, composite)


class PublishSettings(Table):
    target: Literal["git", "directory", "command"] = "git"
    """[Where the site goes](guides/publishing.md#targets)."""
    remote: str = "origin"
    """For `git`: a remote of the board's repository, an address or a path."""
    branch: str = "gh-pages"
    """For `git`: the branch that holds the site."""
    path: Text | None = None
    """For `directory`: the folder that the site becomes."""
    command: list[str] | None = None
    """For `command`: the program that uploads `{folder}`, as a string or a list of words."""
    max_megabytes: PositiveFloat = 1000
    """The [host's limit](guides/publishing.md#the-hosts-limits) on the size of the whole site."""
    max_files: PositiveInt = 20000
    """The host's limit on the number of files."""
    max_file_megabytes: PositiveFloat = 25
    """The host's limit on the size of one file."""

    @field_validator("command", mode="before")
    @classmethod
    def _as_words(cls, command: Any) -> Any:
        if not isinstance(command, str):
            return command
        try:
            words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
        except ValueError:
            raise ValueError("must close each quote") from None
        if any(re.fullmatch(r"\d?[&|;<>]+", word) for word in words):
            raise ValueError("is run without a shell, so put &&, | and the like in a script")
        return words

    @model_validator(mode="after")
    def _fits_its_target(self) -> Self:
        owners = {"remote": "git", "branch": "git", "path": "directory", "command": "command"}
        for key, owner in owners.items():
            if owner != self.target and key in self.model_fields_set:
                raise ValueError(
                    f'`{key}` is for target = "{owner}", but the target is "{self.target}". '
                    "Remove the key, or change the target"
                )
        for key, owner in owners.items():
            if owner == self.target and not (value := getattr(self, key)):
                raise ValueError(f'target = "{owner}" needs a `{key}`. Add one')
            if owner == self.target and "\0" in "".join(value):
                raise ValueError(f"`{key}` holds a NUL character. Remove it")
        return self
