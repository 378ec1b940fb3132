"""Charts as inline SVG. A drawing holds names and numbers alone, so all languages share it."""

from pathlib import Path

from markupsafe import Markup

from evalsite.site.charts import cost, history, intervals, release_dates, scatter, sweep
from evalsite.site.charts.drawing import Drawing
from evalsite.site.pages.changes import History
from evalsite.site.pages.outline import RankingOnPage
from evalsite.site.pages.sweeps import Curve
from evalsite.util.files import write_whole


class Charts:
    """Drawn charts are kept in `folder`, for as long as `renderer` stays the same."""

    spending = staticmethod(cost.spending)
    by_release = staticmethod(release_dates.by_release)

    def __init__(self, folder: Path, renderer: str) -> None:
        self._folder = folder
        self._renderer = renderer

    def intervals(self, ranking: RankingOnPage, form: str) -> Markup:
        return self._svg(intervals.drawing(ranking, form))

    def cost(self, plot: scatter.Scatter, form: str) -> Markup:
        return self._svg(scatter.drawing(plot, cost.LogarithmicAxis, form))

    def release_dates(self, plot: scatter.Scatter, form: str) -> Markup:
        return self._svg(scatter.drawing(plot, release_dates.CalendarAxis, form))

    def history(self, past: History, form: str) -> Markup:
        return self._svg(history.drawing(past, form))

    def sweep(self, curve: Curve, form: str) -> Markup:
        return self._svg(sweep.drawing(curve, form))

    def _svg(self, drawing: Drawing) -> Markup:
        file = self._folder / f"{drawing.fingerprint(self._renderer)}.svg"
        if not file.exists():
            write_whole(file, drawing.svg().encode())
        return Markup(file.read_text(encoding="utf-8"))
