"""What a maintainer may expect on the site, and will not find there. It names nothing private."""

from collections.abc import Iterator

from evalsite.board.releases.releases import Release
from evalsite.board.standings import Standings
from evalsite.publishing.news.facts import LeftOut


def left_out(standings: Standings, newest: Release | None) -> Iterator[LeftOut]:
    """`standings` are the public ones."""
    visibility, config = standings.visibility, standings.config
    shown = {(result.model, result.benchmark) for result in newest.results} if newest else set()
    for listing in standings.listings:
        models = dict.fromkeys(run.model for run in listing.runs)
        for model in (model for model in models if (model, listing.name) not in shown):
            if not any(standings.current_sheets(listing, [model])):
                yield LeftOut(model=model, benchmark=listing.name, reason="no graded answer")
    yield from (LeftOut(model=id, reason="unlisted") for id in visibility.unlisted_models)
    yield from (LeftOut(benchmark=n, reason="unlisted") for n in visibility.unlisted_benchmarks)

    with_results = {run.model for run in standings.runs}
    with_results |= {result.model for table in standings.reported for result in table.results}
    for id, listed in config.models.items():
        is_expected = listed.entry.evaluate and id not in visibility.private_models
        if is_expected and id not in with_results and not config.is_sweep(id):
            yield LeftOut(model=id, reason="never run")
    taken = {run.benchmark for run in standings.runs}
    for name in config.benchmarks:
        if name not in taken and not visibility.is_private_benchmark(name):
            yield LeftOut(benchmark=name, reason="never run")
