"""The charts that templates can draw, each as inline SVG that is cached between builds."""

from markupsafe import Markup

from evalsite.site.cache import BuildCache
from evalsite.site.charts import history, intervals, scatter, sweep
from evalsite.site.charts.drawing import Drawing
from evalsite.site.pages.changes import History
from evalsite.site.pages.outline import DisplayedRanking
from evalsite.site.pages.sweeps import Curve


class Charts:
    """Draws each kind of chart. `form` names a layout: "wide", "half", "narrow" or "page"."""

    spending = staticmethod(scatter.spending)
    by_release = staticmethod(scatter.by_release)

    def __init__(self, cache: BuildCache) -> None:
        self._cache = cache

    def intervals(self, ranking: DisplayedRanking, form: str) -> Markup:
        return self._svg(intervals.drawing(ranking, form))

    def cost(self, plot: scatter.Scatter, form: str) -> Markup:
        return self._svg(scatter.drawing(plot, scatter.LogarithmicAxis, form))

    def release_dates(self, plot: scatter.Scatter, form: str) -> Markup:
        return self._svg(scatter.drawing(plot, scatter.CalendarAxis, form))

    def history(self, past: History, form: str) -> Markup:
        return self._svg(history.drawing(past, form))

    def sweep(self, curve: Curve, form: str) -> Markup:
        return self._svg(sweep.drawing(curve, form))

    def _svg(self, drawing: Drawing) -> Markup:
        svg = self._cache.get(f"chart-{drawing.cache_key}", lambda: drawing.svg().encode())
        return Markup(svg.decode())
