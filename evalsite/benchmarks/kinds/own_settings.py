"""The settings of a benchmark of a user's own questions, and reading the files that they name."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from evalsite.benchmarks.kinds.base import Example
from evalsite.config.schema import BenchmarkEntry, Text
from evalsite.core.bilingual import bilingual
from evalsite.core.hashing import digest
from evalsite.core.question import Question
from evalsite.datasets import starters
from evalsite.datasets.answer_keys.choices import place_gives_key_away
from evalsite.datasets.cells import BadRow, text_of
from evalsite.datasets.hub_dataset import HubDataset, how_to_find_a_commit
from evalsite.datasets.question_files import columns_of, is_read, mmlu_header, questions_in
from evalsite.datasets.sampling import shuffled
from evalsite.errors import EvalsiteError, suggest
from evalsite.tabular import Rows, read_table
from evalsite.tabular.columns import AbsentHeader, MissingColumn, plain_name
from evalsite.tabular.reader import table_of
from runners.secrets import holds_login

_DATASET_KEYS = ("revision", "subset", "split", "examples_split")
_LAYOUT_KEYS = ("sheet", "encoding", "header", "columns", "first_index")
# The settings that locate the questions and describe their layout, besides `file`.
SOURCE_KEYS = ("url", "dataset", *_DATASET_KEYS, *_LAYOUT_KEYS)
_DATASET_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_DOWNLOAD = re.compile(r"https?://[^\s/@]+/\S*")
_COMMIT = re.compile("[0-9a-f]{40}")
_EXAMPLE_COLUMNS = {"reply": ("response",)}


class OwnEntry(BenchmarkEntry):
    """The settings of a benchmark that reads a user's file or a Hugging Face dataset."""

    kind: str
    """How the answers are [graded](guides/own-questions.md#kinds)."""
    file: Path | None = None
    """The [table](reference/file-formats.md) of questions, or one that comes with evalsite, such as
    `"starter:facts.csv"`. Give this or `dataset`."""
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
    columns: dict[str, Text] = {}
    """[Other column names](reference/file-formats.md#other-column-names)."""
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
    """The system prompt. Like the template, it is published even for a closed set."""
    examples: Path | list[dict[str, Any]] | None = None
    """[Few-shot examples](guides/own-questions.md#few-shot-examples) before each question: a file,
    or rows."""
    examples_split: Text | None = None
    """The dataset's split that the few-shot examples come from."""
    shots: PositiveInt | None = None
    """How many few-shot examples of its own category each question gets."""
    weights: dict[str, PositiveFloat] | None = Field(None, min_length=1)
    """[How categories add up](guides/own-questions.md#category-weights). Default: each question
    alike."""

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
            raise ValueError('method = "likelihood" is for kind = "choice". Remove it')
        return self

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.dataset is None:
            if self.file is None:
                raise ValueError("the key 'file' is missing. Add it, or name a `dataset`")
            for key in (key for key in _DATASET_KEYS if getattr(self, key)):
                raise ValueError(f"`{key}` goes with `dataset`, not with `file`. Remove it")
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
        for ours in (name for name in self.columns if not is_read(plain_name(name), self.kind)):
            raise ValueError(
                f"evalsite reads no column {ours!r}. {suggest(ours, columns_of(self.kind))} "
                'The file\'s name goes on the right, as in columns = { question = "body" }'
            )
        for key in ("first_index", "shuffle"):
            if getattr(self, key) is not None and self.kind != "choice":
                raise ValueError(f'`{key}` is for kind = "choice". Remove it')
        return self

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
        if self.file is None or self.closed:
            return {}
        if starter := starters.starter_copied_to(root / self.file.expanduser()):
            return {"file": starter}
        return {"url": self.url} if self.url else {}

    def tables(self, root: Path, *, download: bool = False) -> list[Rows]:
        """The rows of the question file, or of each file of the dataset."""
        if self.file is None:
            return self._split_tables(self.split, {}, download)
        return [self._table(root / self.file.expanduser(), {})]

    def check_downloaded(self) -> None:
        if self.dataset:
            for split in {self.split, self.examples_split or self.split}:
                self._hub(split).files(download=False)

    def read_questions(self, root: Path, *, download: bool = False) -> list[Question]:
        return self._questions_in(self.tables(root, download=download))

    def read_pool(self, path: Path) -> list[Question]:
        """The questions of another file that is laid out like this benchmark's."""
        return self._questions_in([self._alike(path, {})])

    def read_examples(self, root: Path, *, download: bool = False) -> list[Example]:
        """Read the few-shot examples from the configured file, rows or dataset split."""
        if self.examples_split:
            tables = self._split_tables(self.examples_split, _EXAMPLE_COLUMNS, download)
        elif isinstance(self.examples, Path):
            tables = [self._alike(root / self.examples.expanduser(), _EXAMPLE_COLUMNS)]
        elif self.examples:
            wanted = columns_of(self.kind) | _EXAMPLE_COLUMNS
            tables = [table_of(self.examples, wanted, "`examples`")]
        else:
            return []
        questions = questions_in(tables, self.kind, self.first_index)
        in_order = self._ordering(tables)
        examples, counts = [], Counter[str]()
        for (place, cells), question in zip(chain(*tables), questions, strict=True):
            counts[question.category] += 1
            # One spare for each category, in case a question is itself among the examples.
            if self.shots and counts[question.category] > self.shots + 1:
                continue
            try:
                reply = text_of(cells, "reply")
            except BadRow as problem:
                raise EvalsiteError(f"{place}: {problem}") from None
            # An example with a written reply is not shuffled, since the reply names a letter.
            examples.append(Example(place, question if reply else in_order(question), reply))
        return examples

    def _questions_in(self, tables: list[Rows]) -> list[Question]:
        questions = questions_in(tables, self.kind, self.first_index)
        return list(map(self._ordering(tables), questions))

    def _ordering(self, tables: list[Rows]) -> Callable[[Question], Question]:
        """The function that puts a question's options in the order that models see."""
        gives_away = self.kind == "choice" and place_gives_key_away(tables[0])
        if gives_away if self.shuffle is None else self.shuffle:
            return partial(shuffled, seed=self.seed, has_letters=not gives_away)
        return lambda question: question

    def _absent_header(self) -> AbsentHeader | None:
        return self.header or (mmlu_header if self.kind == "choice" else None)

    def _hub(self, split: str | None) -> HubDataset:
        assert self.dataset and self.revision
        return HubDataset(self.dataset, self.revision, self.subset, split)

    def _split_tables(self, split: str | None, more: dict[str, Any], download: bool) -> list[Rows]:
        files = self._hub(split).files(download=download)
        return [self._table(path, more, name) for name, path in files.items()]

    def _table(self, path: Path, more: dict[str, Any], name: str | None = None) -> Rows:
        return read_table(
            path,
            columns_of(self.kind) | more,
            chosen=self.columns,
            sheet=self.sheet,
            encoding=self.encoding,
            header=self._absent_header(),
            name=name,
        )

    def _alike(self, path: Path, more: dict[str, Any]) -> Rows:
        """Read a table by the question file's column names, or failing that the default ones."""
        wanted = columns_of(self.kind) | more
        try:
            return read_table(path, wanted, chosen=self.columns, header=self._absent_header())
        except MissingColumn:
            return read_table(path, wanted)
