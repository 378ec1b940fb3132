"""The settings of a benchmark of a user's own questions, and reading the files that they name."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from evalsite.benchmarks.kinds.base import Example
from evalsite.benchmarks.registry import KINDS, MIXED, ROW_KINDS
from evalsite.config.schema import BenchmarkEntry, Text
from evalsite.core.bilingual import bilingual
from evalsite.core.hashing import digest
from evalsite.core.question import Question
from evalsite.datasets import starters
from evalsite.datasets.answer_keys.choices import place_gives_key_away
from evalsite.datasets.cells import BadRow, text_of
from evalsite.datasets.file_patterns import by_category, matching, published_pattern
from evalsite.datasets.hub_dataset import HubDataset, how_to_find_a_commit
from evalsite.datasets.optional_columns import drop_column, leave_unread
from evalsite.datasets.question_files import (
    columns_of,
    is_read,
    kinds_in,
    mmlu_header,
    questions_in,
)
from evalsite.datasets.sampling import shuffled
from evalsite.errors import EvalsiteError, suggest
from evalsite.tabular import Rows, limits, read_table
from evalsite.tabular.columns import AbsentHeader, MissingColumn, plain_name
from evalsite.tabular.reader import table_of
from evalsite.util.files import is_pattern
from runners.secrets import holds_login

_DATASET_KEYS = ("revision", "subset", "split", "examples_split")
_LAYOUT_KEYS = ("sheet", "encoding", "header", "columns", "first_index")
# The settings that locate the questions and describe their layout, besides `file`.
SOURCE_KEYS = ("url", "dataset", *_DATASET_KEYS, *_LAYOUT_KEYS)
_DATASET_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_DOWNLOAD = re.compile(r"https?://[^\s/@]+/\S*")
_COMMIT = re.compile("[0-9a-f]{40}")
_EXAMPLE_COLUMNS = {"reply": ("response",)}
_FORMS = {
    "weights": 'must be "equal", or a number greater than 0 for each category, as in { maths = 2 }',
    "columns": 'must give names or false, as in { question = "body", system = false }',
}

T = TypeVar("T")
_Weights = Annotated[dict[str, PositiveFloat], Field(min_length=1)]
# The tables that were read: by category for a pattern of files, and otherwise all under None.
Sources = dict[str | None, list[Rows]]


class OwnEntry(BenchmarkEntry):
    """The settings of a benchmark that reads a user's file or a Hugging Face dataset."""

    kind: str
    """How the answers are [graded](guides/own-questions.md#kinds). Default: `"mixed"`, where [each
    row names its own](guides/team-sheet.md)."""
    file: Path | None = None
    """The [table](reference/file-formats.md) of questions, or one that comes with evalsite, such as
    `"starter:facts.csv"`, or a [pattern](guides/own-questions.md#several-files). Give this or
    `dataset`."""
    url: str | None = None
    """Where readers can download `file`. The site's [recipes](guides/site.md#question-files)
    then fetch it."""
    dataset: str | None = None
    """The name of a [Hugging Face dataset](guides/own-questions.md#hugging-face-datasets)."""
    revision: str | None = None
    """The dataset's full commit hash. It is required, since a branch or tag can move."""
    subset: Text | None = None
    """The dataset's subset (config). Needed if it has several and no default."""
    split: Text | None = None
    """The dataset's split. Default: `"test"`, or the only one."""
    sheet: Text | None = None
    """A [workbook's sheet](reference/file-formats.md#workbooks)."""
    encoding: Text | None = None
    """The file's [encoding](reference/file-formats.md#encodings), such as `"big5"`. Default: a
    guess."""
    header: list[Text] | None = Field(None, min_length=2)
    """The names of the columns, for a [file without a
    header](guides/own-questions.md#files-without-a-header)."""
    columns: dict[str, Text | Literal[False]] = {}
    """[Other column names](reference/file-formats.md#other-column-names). `false` leaves a column
    unread."""
    first_index: Literal[0, 1] | None = None
    """For choices whose answer is a number: the number of the first option."""
    shuffle: bool | None = None
    """For choices: [options in a seeded order](guides/own-questions.md#shuffling-options). Default:
    only where the right answer has a column of its own."""
    method: Literal["generate", "likelihood"] = "generate"
    """For choices: `"likelihood"` scores [the probability of each option](guides/base-models.md),
    and asks for no reply."""
    description: str = bilingual("The maintainers' own questions.", "榜单维护者自备的题目。")
    """The benchmark's description on the site."""
    label: str | None = None
    """A short note shown with the benchmark's scores, such as `"model-written"`."""
    template: str | None = None
    """The prompt template, with `{question}` and, for choices, `{options}`. Default: the kind's."""
    system: Text | None = None
    """The system prompt of rows without their own. Like the template, it is published even for a
    closed set."""
    examples: Path | list[dict[str, Any]] | None = None
    """[Few-shot examples](guides/own-questions.md#few-shot-examples) before each question: a file,
    or rows."""
    examples_split: Text | None = None
    """The dataset's split that the few-shot examples come from."""
    shots: PositiveInt | None = None
    """How many few-shot examples of its own category each question gets."""
    weights: _Weights | Literal["equal"] | None = None
    """[How categories add up](guides/own-questions.md#category-weights): `"equal"`, or a weight for
    each. Default: each question alike."""

    @field_validator("weights", "columns", mode="wrap")
    @classmethod
    def _says_its_forms(
        cls, given: object, validate: Callable[[object], T], info: ValidationInfo
    ) -> T:
        try:
            return validate(given)
        except ValidationError:
            raise ValueError(_FORMS[str(info.field_name)]) from None

    @field_validator("file", mode="before")
    @classmethod
    def _may_be_a_starter(cls, file: object) -> object:
        is_starter = isinstance(file, str) and file.startswith(starters.PREFIX)
        return starters.starter_path(str(file)) if is_starter else file

    @field_validator("url")
    @classmethod
    def _is_a_download(cls, url: str) -> str:
        if not (url.isprintable() and _DOWNLOAD.fullmatch(url)) or holds_login(url):
            raise ValueError(
                "is published, so it must be the file's own address, with no password or token in "
                "it, such as https://example.org/questions.csv"
            )
        return url

    @field_validator("examples", mode="before")
    @classmethod
    def _are_a_file_or_rows(cls, given: object) -> object:
        are_rows = isinstance(given, list) and given and all(isinstance(r, dict) for r in given)
        if not (are_rows or isinstance(given, str | Path)):
            raise ValueError('must be a file, or a list like [{ question = "1 + 1?", answer = 2 }]')
        return given

    @model_validator(mode="after")
    def _template_shows_the_question(self) -> Self:
        shows_options = self.kind == "choice" and self.method == "generate"
        for placeholder in ["{question}", *(["{options}"] if shows_options else [])]:
            if self.template is not None and placeholder not in self.template:
                raise ValueError(f"template must contain {placeholder}")
        return self

    @model_validator(mode="after")
    def _method_suits_the_kind(self) -> Self:
        if self.method == "likelihood" and self.kind != "choice":
            raise ValueError('method = "likelihood" is for kind = "choice". Set that, or remove it')
        return self

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.dataset is None:
            if self.file is None:
                raise ValueError("the key 'file' is missing. Add it, or name a `dataset`")
            for key in (key for key in _DATASET_KEYS if getattr(self, key)):
                raise ValueError(f"`{key}` goes with `dataset`, not with `file`. Remove it")
            if self.url and is_pattern(self.file):
                raise ValueError("`url` is one file's address, but `file` is a pattern. Remove it")
        elif self.file is not None:
            raise ValueError("it has both `file` and `dataset`. Remove one")
        elif self.url:
            raise ValueError("`url` goes with `file`, not with `dataset`. Remove it")
        elif not _DATASET_NAME.fullmatch(self.dataset):
            raise ValueError('dataset must be a name on the Hugging Face Hub, such as "org/name"')
        elif not _COMMIT.fullmatch(self.revision or ""):
            raise ValueError(
                "`revision` must be the 40 digits of a commit, so that the questions cannot "
                f"change unnoticed. {how_to_find_a_commit(self.dataset)}"
            )
        return self

    @model_validator(mode="after")
    def _has_one_source_of_examples(self) -> Self:
        if self.examples and self.examples_split:
            raise ValueError("it has both `examples` and `examples_split`. Remove one")
        if self.examples_split and not self.shots:
            raise ValueError("say how many rows of `examples_split` to show, as in shots = 5")
        if self.shots and not (self.examples or self.examples_split):
            raise ValueError("`shots` needs `examples` or `examples_split`. Add one, or remove it")
        return self

    @model_validator(mode="after")
    def _maps_known_columns(self) -> Self:
        kinds = self.row_kinds or [self.kind]
        for ours in (name for name in self.columns if not is_read(plain_name(name), *kinds)):
            raise ValueError(
                f"evalsite reads no column {ours!r}. {suggest(ours, columns_of(*kinds))} "
                'The file\'s name goes on the right, as in columns = { question = "body" }'
            )
        return self

    @property
    def row_kinds(self) -> tuple[str, ...]:
        """The kinds that a row may name. Empty if the entry's kind is one for a whole file."""
        return ROW_KINDS if self.kind in (*ROW_KINDS, MIXED) else ()

    def kind_of(self, question: Question) -> str:
        return question.tags.get("kind", self.kind)

    def protocol_settings(self) -> dict[str, Any]:
        settings = super().protocol_settings()
        settings.pop("url", None)
        if self.file and (starter := starters.starter_at(self.file)):
            settings["file"] = starter  # the same wherever evalsite is installed
        if isinstance(self.examples, list):
            # Settings are published, and the set may be closed, now or later.
            settings["examples"] = f"examples-{digest(settings['examples'])[:12]}.jsonl"
        return settings

    def where_to_get(self, root: Path) -> dict[str, str]:
        """The settings that tell a reader where to get the question file, if it is public."""
        patterns = {
            key: published_pattern(path)
            for key, path in (("file", self.file), ("examples", self.examples))
            if isinstance(path, Path) and is_pattern(path)
        }
        if self.file is None or self.closed or "file" in patterns:
            return patterns
        if starter := starters.starter_copied_to(root / self.file.expanduser()):
            return patterns | {"file": starter}
        return patterns | ({"url": self.url} if self.url else {})

    def tables(self, root: Path, *, download: bool = False) -> list[Rows]:
        """The rows of each question file, or of each file of the dataset."""
        return list(chain(*self.sources(root, download=download).values()))

    def sources(self, root: Path, *, download: bool = False) -> Sources:
        """Read the question files or the dataset."""
        if self.file is None:
            return {None: self._split_tables(self.split, {}, download)}
        others = [
            path
            for other in (self.edition, self.examples)
            if isinstance(other, Path) and other != self.file
            for path in matching(root, other)
        ]
        return self._file_tables(root, self.file, partial(self._table, more={}), others)

    def check_downloaded(self) -> None:
        if self.dataset:
            for split in {self.split, self.examples_split or self.split}:
                self._hub(split).files(download=False)

    def read_questions(self, root: Path, *, download: bool = False) -> list[Question]:
        return self.questions_from(self.sources(root, download=download))

    def read_pool(self, path: Path) -> list[Question]:
        """The questions of another file that is laid out like this benchmark's."""
        return self.questions_from({None: [self._alike(path, {})]})

    def questions_from(self, sources: Sources) -> list[Question]:
        """The questions in what `sources` has read. If one has its own kind, all get that tag."""
        questions: list[Question] = []
        for category, tables in sources.items():
            questions += map(self._ordering(tables), self._in_category(tables, category))
        limits.check_count(len(questions), limits.ROWS, "rows", str(self.file))
        if any(question.tags for question in questions):
            return [replace(each, tags={"kind": self.kind_of(each)}) for each in questions]
        return questions

    def read_examples(self, root: Path, *, download: bool = False) -> list[Example]:
        """Read the few-shot examples from the configured file, rows or dataset split."""
        sources: Sources = {}
        if self.examples_split:
            sources[None] = self._split_tables(self.examples_split, _EXAMPLE_COLUMNS, download)
        elif isinstance(self.examples, Path):
            read = partial(self._alike, more=_EXAMPLE_COLUMNS)
            sources = self._file_tables(root, self.examples, read)
        elif self.examples:
            inline = partial(table_of, self.examples, name="`examples`")
            sources[None] = [self._with_row_kinds(inline, _EXAMPLE_COLUMNS)]
        return [each for named in sources.items() for each in self._examples_in(*named)]

    def _examples_in(self, category: str | None, tables: list[Rows]) -> list[Example]:
        questions, in_order = self._in_category(tables, category), self._ordering(tables)
        examples, counts = [], Counter[tuple[str, str]]()
        for (place, cells), question in zip(chain(*tables), questions, strict=True):
            group = question.category, self.kind_of(question)
            counts[group] += 1
            # One spare for each category, in case a question is itself among the examples.
            if self.shots and counts[group] > self.shots + 1:
                continue
            try:
                reply = text_of(cells, "reply")
            except BadRow as problem:
                raise EvalsiteError(f"{place}: {problem}") from None
            # An example with a written reply is not shuffled, since the reply names a letter.
            examples.append(Example(place, question if reply else in_order(question), reply))
        return examples

    def _in_category(self, tables: list[Rows], category: str | None) -> list[Question]:
        """The questions of some tables. A `category` becomes theirs, and prefixes their ids."""
        questions = questions_in(tables, self.kind, self.first_index, self.row_kinds)
        if category is None:
            return questions
        return [replace(q, id=f"{category}/{q.id}", category=category) for q in questions]

    def _ordering(self, tables: list[Rows]) -> Callable[[Question], Question]:
        """The function that puts a question's options in the order that models see."""
        has_choices = any("choice" in kinds_in(rows, self.kind) for rows in tables)
        gives_away = has_choices and place_gives_key_away(tables[0])
        if gives_away if self.shuffle is None else self.shuffle:
            return lambda q: shuffled(q, self.seed, has_letters=not gives_away) if q.options else q
        return lambda question: question

    def _absent_header(self) -> AbsentHeader | None:
        return self.header or (mmlu_header if self.kind == "choice" else None)

    def _hub(self, split: str | None) -> HubDataset:
        assert self.dataset and self.revision
        return HubDataset(self.dataset, self.revision, self.subset, split)

    def _split_tables(self, split: str | None, more: dict[str, Any], download: bool) -> list[Rows]:
        files = self._hub(split).files(download=download)
        return [self._table(path, more, name) for name, path in files.items()]

    def _file_tables(
        self, root: Path, file: Path, read: Callable[[Path], Rows], others: Collection[Path] = ()
    ) -> Sources:
        path = root / file.expanduser()
        if not is_pattern(file) or path.is_file():
            return {None: [read(path)]}
        sources: Sources = {}
        for category, path in by_category(root, file, others).items():
            sources[category] = [rows := read(path)]
            drop_column(rows, "category")
        return sources

    def _table(self, path: Path, more: dict[str, Any], name: str | None = None) -> Rows:
        layout: dict[str, Any] = {"sheet": self.sheet, "encoding": self.encoding, "name": name}
        read = partial(read_table, path, header=self._absent_header(), **layout)
        return self._with_row_kinds(partial(read, chosen=self._renamed), more)

    def _alike(self, path: Path, more: dict[str, Any]) -> Rows:
        """Read a table by the question file's column names, or failing that the default ones."""
        try:
            read = partial(read_table, path, chosen=self._renamed, header=self._absent_header())
            return self._with_row_kinds(read, more)
        except MissingColumn:
            return self._with_row_kinds(partial(read_table, path), more)

    @property
    def _renamed(self) -> dict[str, str]:
        return {ours: written for ours, written in self.columns.items() if written}

    def _with_row_kinds(self, read: Callable[[Any], Rows], more: dict[str, Any]) -> Rows:
        """Read a table with the columns that its rows' kinds need. `read` takes those columns."""
        unread = {plain_name(ours) for ours, written in self.columns.items() if not written}
        settings = self.columns if self.row_kinds else self.columns | {"kind": False}

        def read_for(*kinds: str) -> Rows:
            wanted = columns_of(*kinds) | more
            rows = read({name: wanted[name] for name in wanted if name not in unread})
            leave_unread(rows, settings, None if self.kind == MIXED else KINDS)
            return rows

        rows = read_for(self.kind)
        kinds = [kind for kind in kinds_in(rows, self.kind) if kind in ROW_KINDS] or [self.kind]
        return rows if kinds == [self.kind] else read_for(*kinds)
