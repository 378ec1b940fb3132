"""Storing runs that have a score and no answers. They become reported figures, never ranked."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from evalsite.board.results.imported import score_table_title
from evalsite.board.types import PROTOCOL_DIGITS, REPORTED, ReportedTable, Result, Setup
from evalsite.core.bilingual import bilingual
from evalsite.core.description import Scale
from evalsite.core.hashing import digest
from evalsite.exchange.import_types import ImportedResult, ImportStatus
from evalsite.exchange.importers.staging import StagedRun
from evalsite.exchange.importers.validation import scale_for
from evalsite.exchange.logs.logged_run import LoggedRun
from evalsite.store.database import Database
from evalsite.store.results import reported as stored

_UNSCALED = Scale(factor=1)


class ScoreOnlyTables:
    """The tables of reported scores from logs without answers. Use within one transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._stored: dict[str, ReportedTable] = {}
        self._figures: dict[str, dict[str, Result]] = defaultdict(dict)  # by table, then model
        self._titled: dict[str, list[str]] = defaultdict(list)
        self._by_log: dict[str, list[Result]] = defaultdict(list)
        for name, row in stored.latest(database).items():
            table = ReportedTable.model_validate(row.content)
            if all(result.setup for result in table.results):
                self._stored[name] = table
                self._titled[table.title].append(name)
                for result in table.results:
                    self._figures[name][result.model] = result
                    self._by_log[_noted(result, "log")].append(result)

    def of_log(self, log: str) -> list[Result]:
        """The stored scores that came from the log with this hash."""
        return self._by_log.get(log, [])

    def holds(self, run: LoggedRun) -> bool:
        """Whether the run's table already has this same score for the run's model."""
        return self._status(run) == "unchanged"

    def store(self, staged: Sequence[StagedRun]) -> Iterator[ImportedResult]:
        """Store the score-only runs, and yield what became of each.

        Stored scores that any of the runs would duplicate are removed.
        """
        for each in staged:
            if each.has_answers or self._status(each.outline) != "older":
                self._withdraw(each)
        newest: dict[str, LoggedRun] = {}  # the run that describes each table of this import
        statuses = []
        score_only = (each for each in staged if not each.has_answers)
        # Newest first, so that an older run of the same model is reported as left out.
        for each in sorted(score_only, key=lambda each: each.outline.started_at, reverse=True):
            run, name = each.outline, table_name(each.outline)
            newest.setdefault(name, run)
            statuses.append((run, status := self._status(run)))
            if status in ("new", "replacing"):
                self._figures[name][run.model] = _figure(run, each.log_hash)
        tables = self._stored.copy()
        for name, figures in self._figures.items():
            if name in newest:
                tables[name] = _table(name, newest[name], list(figures.values()))
            elif name in tables:
                tables[name] = tables[name].model_copy(update={"results": list(figures.values())})
            if tables.get(name) != self._stored.get(name):
                stored.add(self._database, name, tables[name].model_dump(mode="json"))
        for run, status in sorted(statuses, key=lambda each: (each[0].benchmark, each[0].model)):
            figure = _figure(run, "")
            scale = scale_for([figure.score or 0], tables[table_name(run)].scale)
            yield ImportedResult(_rescaled(figure, scale), run.metric, status)

    def _status(self, run: LoggedRun) -> ImportStatus:
        if not (present := self._figures[table_name(run)].get(run.model)):
            return "new"
        if _is_figure_of(present, run):
            return "unchanged"
        return "older" if _time(present) > run.started_at else "replacing"

    def _withdraw(self, each: StagedRun) -> None:
        """Remove a run's earlier reported score, if the run now has answers or was renamed."""
        run, own_log = each.outline, each.log_hash
        own_table = table_name(run)
        models = {run.model, run.renamed_from or run.model}
        models.update(figure.model for figure in self.of_log(own_log))
        for name in self._titled.get(score_table_title(run.benchmark, run.metric), ()):
            figures = self._figures[name]
            # Earlier versions stored no log hash, and ignored renamed folders and an old --limit.
            may_be_here = name == own_table or run.renamed_from or run.setup.get("limit")
            for model in models & figures.keys():
                log = _noted(figures[model], "log")
                is_alike = may_be_here and _is_figure_of(figures[model], run)
                is_same = log == own_log if log and not each.has_answers else is_alike
                if is_same and (each.has_answers or (name, model) != (own_table, run.model)):
                    del figures[model]


def table_name(run: LoggedRun) -> str:
    """The name of the reported table for a score-only run: benchmark, metric and protocol."""
    return f"{run.benchmark} ({run.metric}, {_protocol(run)})"


def _protocol(run: LoggedRun) -> str:
    planned = run.planned if run.planned != run.task_size else None
    return digest([run.task_version, dict(run.setup), planned, run.source])[:PROTOCOL_DIGITS]


def _figure(run: LoggedRun, log: str) -> Result:
    """A score-only run as a reported result, with its score as the tool wrote it."""
    date = run.started_at[:10]
    identity = {"name": run.model, "log": log, "time": run.started_at}
    return Result(
        model=run.model,
        benchmark=run.benchmark,
        dimension=None,
        origin="reported",
        protocol=_protocol(run),
        score=round(run.tool_score or 0, stored.DIGITS),
        scale=_UNSCALED,
        complete=True,
        unranked_reason=REPORTED,
        source=_source(run),
        setup=Setup(runner=run.tool, identity=identity, first_reply=date, last_reply=date),
    )


def _table(name: str, run: LoggedRun, figures: list[Result]) -> ReportedTable:
    """A table of these reported scores, best first, with the title and notes of `run`."""
    declared = _UNSCALED if run.lower_is_better else run.scoring.scale
    scale = scale_for(list(map(_value, figures)), declared)
    order = 1 if run.lower_is_better else -1
    ranked = sorted(figures, key=lambda figure: (order * _value(figure), figure.model))
    return ReportedTable(
        name=name,
        title=score_table_title(run.benchmark, run.metric),
        benchmark=run.benchmark,
        dimension=None,
        source=_source(run),
        note=" ".join(_notes(run)),
        scale=scale,
        decimals=1 if scale.is_percent else 3,
        results=[_rescaled(figure, scale) for figure in ranked],
    )


def _notes(run: LoggedRun) -> Iterator[str]:
    """The sentences of the note under a score-only run's table."""
    yield bilingual(
        "The log gives this figure, and no score for each question.",
        "日志只给出这一数值，没有逐题得分。",
    )
    if run.planned and run.task_size and run.planned < run.task_size:
        yield bilingual(
            "It is of {count:,} of the task's {total:,} questions.",
            "该数值来自该任务 {total} 道题目中的 {count} 道。",
            count=run.planned,
            total=run.task_size,
        )
    elif run.setup.get("limit"):
        yield bilingual(
            "It is of a run with a limit on the number of questions.",
            "该数值来自一次限定了题目数量的运行。",
        )
    if run.lower_is_better:
        yield stored.LOWER_IS_BETTER


def _value(figure: Result) -> float:
    """A reported score on the tool's own scale, before any conversion to percent."""
    return round((figure.score or 0) / figure.scale.factor, stored.DIGITS)


def _is_figure_of(figure: Result, run: LoggedRun) -> bool:
    return run.tool_score is not None and _value(figure) == round(run.tool_score, stored.DIGITS)


def _rescaled(figure: Result, scale: Scale) -> Result:
    score = round(_value(figure) * scale.factor, stored.DIGITS)
    return figure.model_copy(update={"score": score, "scale": scale})


def _source(run: LoggedRun) -> str:
    return run.source or bilingual("a log of {tool}", "{tool} 的日志", tool=run.tool)


def _noted(figure: Result, key: str) -> str:
    return str(figure.setup.identity.get(key, "")) if figure.setup else ""


def _time(figure: Result) -> str:
    return _noted(figure, "time") or (figure.setup and figure.setup.last_reply) or ""
