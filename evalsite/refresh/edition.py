"""Writing the file of a question set's next edition."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path
from statistics import fmean
from typing import Any

from evalsite.benchmarks.base import Benchmark
from evalsite.benchmarks.kinds.own_settings import SOURCE_KEYS, OwnEntry
from evalsite.board.standings import Standings
from evalsite.config.board import Config
from evalsite.core.question import Question
from evalsite.datasets.cells import question_wording, wording_of
from evalsite.datasets.file_patterns import fixed_folder
from evalsite.errors import EvalsiteError
from evalsite.evaluate.id_tracking.amendments import IdList, current_pins
from evalsite.evaluate.plan.question_set import QuestionSet
from evalsite.evaluate.plan.selection import choose_benchmarks
from evalsite.refresh.choosing import hardest, rotate
from evalsite.store.database import Database, open_or_empty, open_results
from evalsite.store.releases import pins
from evalsite.store.results import queries, stored_texts
from evalsite.util.files import is_pattern, write_whole
from evalsite.util.text import counted, numbered_names, slug

FEW_MODELS = 3
# Below these, the change on the shared questions says little.
FEW_ANCHORS, SMALL_ANCHOR_SHARE = 30, 0.2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NextEdition:
    """An edition's new file, and the changes to evalsite.toml that put it in use."""

    benchmark: str
    path: Path
    summary: str
    key: str  # of the entry, which must name the file
    outdated_keys: list[str]  # of the entry, which must go


def keep_hardest(
    config: Config, name: str, size: int, seed: int, output: Path | None
) -> NextEdition:
    """Write an edition of the `size` questions that the stored models most often fail."""
    questions = _question_set(config, name)
    current, _ = questions.narrowed(questions.read())
    with open_results(config.database) as database, database.snapshot():
        means, models = _mean_scores(database, config, questions)
    if not (graded := [question for question in current if question.id in means]):
        name = questions.benchmark.name
        raise EvalsiteError(
            f"no model has a ranked result on {name}, so nothing shows which questions are hard. "
            f"Start with `evalsite run -b {name}`."
        )
    kept = hardest(graded, means, size, seed)
    if len(models) < FEW_MODELS:
        log.warning("only %s chose these, and will look worse than others.", " and ".join(models))
    by = counted(len(models), "model")
    summary = f"the {size:,} of {len(current):,} questions that {by} failed most"
    return _as_ids(config, questions, kept, summary, output)


def _mean_scores(
    database: Database, config: Config, questions: QuestionSet
) -> tuple[dict[str, float], list[str]]:
    """Each question's mean score over the ranked models, weighted equally, and those models."""
    standings, benchmark = Standings(database, config), questions.benchmark
    today = questions.numbering()

    @cache
    def ids_today(protocol: str) -> dict[str, str | None]:
        as_run = stored_texts.numbering(database, protocol)
        return {id: today.id_of(question, as_run) for id, question in as_run.by_id.items()}

    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    models = []
    for listing in standings.listings:
        for stored in standings.current_results(listing) if listing.name == benchmark.name else ():
            reason = listing.unranked_reason(stored.run) or standings.checks.unranked_reason(stored)
            if stored.complete and not reason:
                models.append(stored.run.model)
                ids = ids_today(stored.run.row.protocol)
                for position, outcome in stored.graded():
                    if id := ids[stored.questions[position].id]:
                        scores[id][stored.run.model].append(outcome.score or 0)
    return {key: fmean(map(fmean, of.values())) for key, of in scores.items()}, models


def renew(
    config: Config, name: str, pool: Path | None, share: float, seed: int, output: Path | None
) -> NextEdition:
    """Write an edition in which a `share` of the questions is replaced by unseen ones.

    They come from the file `pool`, or else from the benchmark's questions that were never asked.
    """
    questions = _question_set(config, name)
    every, benchmark = questions.read(), questions.benchmark
    entry = benchmark.entry
    current, _ = questions.narrowed(every)
    with open_or_empty(config.database) as database, database.snapshot():
        asked = queries.question_texts(database)
    used_ids = {id for of, id, *_ in asked if of == benchmark.name} | {q.id for q in current}
    seen = {wording_of(text, options, context) for _, _, text, options, context in asked}
    seen |= set(map(question_wording, current))
    if pool is None:
        if isinstance(entry, OwnEntry):  # whose ids may have moved
            unseen = [q for q in every if question_wording(q) not in seen]
        else:
            unseen = [q for q in every if q.id not in used_ids]
        unseen = [question for question in unseen if question.id not in entry.exclude]
        if len(current) == len(every):
            raise EvalsiteError(
                f"{benchmark.name} asks all of its questions, so none is unseen. Name a file of "
                "new ones with --pool, or start from a `sample` of it."
            )
    elif isinstance(entry, OwnEntry):
        offered = {question_wording(q): q for q in entry.read_pool(pool)}
        unseen = [question for wording, question in offered.items() if wording not in seen]
    else:
        raise EvalsiteError(
            f"{benchmark.name} has no question file, and is its own pool. Leave out --pool."
        )
    kept, drawn = rotate(current, unseen, share, seed, entry.exclude)
    if len(kept) < max(FEW_ANCHORS, SMALL_ANCHOR_SHARE * len(current)):
        anchors = counted(len(kept), "anchor")
        log.warning("with %s, the two editions can hardly be compared.", anchors)
    retired = len(current) - len(kept)
    summary = f"{len(kept):,} kept as anchors, {retired:,} retired, {len(drawn):,} new"
    if pool is None:
        return _as_ids(config, questions, [*kept, *drawn], summary, output)
    # Amendments go by id, so an id must never pass to another question.
    ids = _free_names([question.id for question in drawn], used_ids | {q.id for q in every})
    used_clusters = {question.cluster or "" for question in every}
    clusters = _free_names([q.cluster for q in drawn if q.cluster], used_clusters)
    renamed = [replace(q, id=ids[q.id], cluster=clusters.get(q.cluster or "")) for q in drawn]
    path = _write(benchmark, map(_row, [*kept, *renamed]), output)
    amended = {*entry.exclude, *entry.corrections} - {question.id for question in kept}
    outdated = [key for key in ("sample", "edition", *SOURCE_KEYS) if key in entry.model_fields_set]
    outdated += [f"the amendment of question {id}" for id in sorted(amended)]
    return NextEdition(benchmark.name, path, summary, "file", outdated)


def _question_set(config: Config, name: str) -> QuestionSet:
    chosen = choose_benchmarks(config, [name])
    if len(chosen) > 1:
        names = ", ".join(each.benchmark.name for each in chosen)
        raise EvalsiteError(f"{name} stands for several benchmarks. Name one of {names}.")
    return chosen[0].questions


def _free_names(names: Iterable[str], taken: set[str]) -> dict[str, str]:
    free = {}
    for name in dict.fromkeys(names):
        free[name] = next(each for each in numbered_names(name) if each not in taken)
        taken.add(free[name])
    return free


def _row(question: Question) -> dict[str, Any]:
    cells = {
        "id": question.id,
        "question": question.text,
        "answer": question.reference,
        "options": question.options,
        "category": question.category,
        "language": question.language,
        "cluster": question.cluster,
        "canary": question.withheld,
        **question.tags,
        **question.details,
    }
    return {name: cell for name, cell in cells.items() if cell or name == "answer"}


def _as_ids(
    config: Config, questions: QuestionSet, kept: list[Question], summary: str, to: Path | None
) -> NextEdition:
    benchmark = questions.benchmark
    path = _write(benchmark, ({"id": q.id, "category": q.category} for q in kept), to)
    edition = IdList("edition", dict.fromkeys(question.id for question in kept), path)
    pins.store(config.database, benchmark.name, current_pins(edition, questions.numbering()))
    outdated = ["sample"] if benchmark.entry.sample else []
    return NextEdition(benchmark.name, path, summary, "edition", outdated)


def _write(benchmark: Benchmark[Any], rows: Iterable[object], output: Path | None) -> Path:
    path = output or _free_path(benchmark)
    if path.exists():
        raise EvalsiteError(f"{path} is already there. Name another file with --output.")
    if path.suffix != ".jsonl":
        raise EvalsiteError(f"an edition is written as JSON Lines. End {path.name} in .jsonl.")
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    write_whole(path, "".join(lines).encode(errors="backslashreplace"))
    return path


def _free_path(benchmark: Benchmark[Any]) -> Path:
    """An unused path for the next edition's file."""
    entry = benchmark.entry
    present = entry.edition or getattr(entry, "file", None)
    if present and is_pattern(present):
        present = fixed_folder(present) / slug(benchmark.name)
    present = benchmark.root / (present or Path("editions", slug(benchmark.name))).expanduser()
    stem, _, last = present.stem.partition("-edition-")
    numbers = count(int(last) + 1 if last.isdecimal() else 2)
    # Beside the current file, so that an ignore rule for a closed set covers both.
    paths = (present.with_name(f"{stem}-edition-{number}.jsonl") for number in numbers)
    return next(path for path in paths if not path.exists())
