"""Reading a board's configuration, and checking that its parts fit together."""

from difflib import get_close_matches
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import Field

from evalsite.benchmarks.registry import BUILT_IN, SUITES, canonical_name
from evalsite.config import schema
from evalsite.config.benchmarks import read_benchmarks, read_imported
from evalsite.config.board import Config
from evalsite.config.file import read_toml
from evalsite.config.models import read_models
from evalsite.config.validation import place_of, validate
from evalsite.errors import EvalsiteError, suggest
from evalsite.util.board_files import CONFIG_NAME, DATABASE_NAME


class _ConfigFile(schema.Table):
    site: schema.SiteSettings = Field(default_factory=schema.SiteSettings)
    models: dict[str, dict[str, Any]] = {}
    judge: schema.JudgeSettings | None = None
    benchmarks: dict[str, dict[str, Any]] = {}
    dimensions: dict[str, schema.DimensionSettings] = {}
    reported: schema.ReportedSettings = Field(default_factory=schema.ReportedSettings)
    notices: list[schema.Notice] = []
    publish: schema.PublishSettings = Field(default_factory=schema.PublishSettings)


def load_config(root: str | PathLike[str], database: str | PathLike[str] | None = None) -> Config:
    """Load the configuration of the board in `root`. Without an evalsite.toml it is the default.

    `database` replaces the board's results.db, and is relative to the current folder.
    """
    root = Path(root).expanduser().absolute()
    if not root.is_dir():
        raise EvalsiteError(f"{root} is not a folder. Start a board there with `evalsite init`.")
    file = validate(_ConfigFile, read_toml(root / CONFIG_NAME), CONFIG_NAME)
    config = Config(
        root=root,
        database=Path(database).expanduser().absolute() if database else root / DATABASE_NAME,
        site=file.site,
        models=read_models(file.models, root),
        judge=file.judge.model if file.judge else None,
        benchmarks=read_benchmarks(file.benchmarks),
        imported=read_imported(file.benchmarks),
        dimensions=file.dimensions,
        reported=file.reported,
        notices=file.notices,
        publish=file.publish,
    )
    _check_references(config)
    return config


def _check_references(config: Config) -> None:
    judges = {f"{CONFIG_NAME}, [judge]": config.judge}
    judges |= {place_of("benchmarks", name): e.judge for name, e in config.benchmarks.items()}
    for where, judge in judges.items():
        if judge is not None and judge not in config.models:
            raise EvalsiteError(
                f"{where}: the judge {judge!r} is not among the models. Add [models.{judge}] with "
                f"`evaluate = false`. {suggest(judge, config.models)}".strip()
            )
    _check_baselines(config)
    _check_former_ids(config)
    _check_named_benchmarks(config)
    known = {*schema.DIMENSION_TITLES, *config.dimensions}
    for name, entry in config.all_benchmarks.items():
        if entry.dimension is None or entry.dimension in known:
            continue
        if near := get_close_matches(entry.dimension.lower(), known, n=1, cutoff=0.8):
            raise EvalsiteError(
                f"{place_of('benchmarks', name)}: unknown dimension {entry.dimension!r}. Did you "
                f"mean {near[0]!r}? If it is a new one, add [dimensions.{entry.dimension}]."
            )


def _check_baselines(config: Config) -> None:
    for name, entry in config.benchmarks.items():
        if (id := config.baseline_of(name)) is None:
            continue
        where = f"{place_of('benchmarks', name)}: the baseline {id!r}"
        if (model := config.models.get(id)) is None:
            advice = suggest(config.current_id(id), config.models)
            raise EvalsiteError(f"{where} is not among the models. Add [models.{id}]. {advice}")
        if model.member or config.is_sweep(id):
            raise EvalsiteError(f"{where} belongs to a sweep. Give one checkpoint an entry apart.")
        if model.entry.private and not entry.private:
            raise EvalsiteError(
                f"{where} is private, and the site would have to name it. Choose another, or set "
                "`private = true` for the benchmark too."
            )


def _check_former_ids(config: Config) -> None:
    for id, model in config.models.items():
        for old in model.entry.formerly:
            other = old if old in config.models else config.current_id(old)
            if other != id or old == id:
                raise EvalsiteError(
                    f"{place_of('models', id)}: `formerly` names {old!r}, which [models.{other}] "
                    "claims too. An id stands for one model, so remove it from one of them."
                )


def _check_named_benchmarks(config: Config) -> None:
    known = {*BUILT_IN, *SUITES, *config.benchmarks, *config.imported}
    for model, key in product(config.models.values(), ("count_failures_wrong", "accept_replies")):
        chosen = getattr(model.entry, key)
        for name in chosen if isinstance(chosen, list) else ():
            if canonical_name(name) not in known:
                raise EvalsiteError(
                    f"{place_of('models', model.id)}: `{key}` names {name!r}, which "
                    f"is no benchmark. {suggest(name, known)}"
                )
    for name, entry in config.benchmarks.items():
        public = [n for n, other in config.benchmarks.items() if n != name and not other.closed]
        if entry.validation is not None and canonical_name(entry.validation) not in public:
            raise EvalsiteError(
                f"{place_of('benchmarks', name)}: `validation` must name another benchmark of this "
                f"board that is not closed. {suggest(entry.validation, public) or 'Add its entry.'}"
            )
