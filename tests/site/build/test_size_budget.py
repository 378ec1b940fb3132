"""The order in which text is dropped, on sites too large to render in a test."""

from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from evalsite.board.releases.view import ReleaseView
from evalsite.site.build.size_budget import Size, fit_to_limit
from evalsite.site.transcripts.files import transcript_paths

MODELS = ["first", "second", "third"]
# For each of three releases, how many models have all transcripts, and whether it has examples.
RULE = [
    *([(3, 1), (3, 1), (3, 1)], [(0, 1), (3, 1), (3, 1)], [(0, 1), (0, 1), (3, 1)]),
    *([(0, 1), (0, 1), (2, 1)], [(0, 1), (0, 1), (1, 1)], [(0, 1), (0, 1), (0, 1)]),
    *([(0, 0), (0, 1), (0, 1)], [(0, 0), (0, 0), (0, 1)], [(0, 0), (0, 0), (0, 0)]),
]


def release(name):
    results = [SimpleNamespace(model=model, rank_best=1) for model in MODELS]
    return ReleaseView.model_construct(
        name=name,
        board=SimpleNamespace(benchmarks=[SimpleNamespace(name="sums", results=results)]),
        examples={"sums": ["one"]},
        transcripts={"sums": {m: [f"{name}-{m}-{n}" for n in range(4)] for m in MODELS[::-1]}},
    )


def extent(site):
    return [(len(each.transcripts.get("sums", ())), len(each.examples)) for each in site]


def pages(extents):
    return sum(10 + 7 * bool(models) + models + 5 * examples for models, examples in extents)


@given(st.integers(20, 200))
def test_a_site_drops_no_more_than_it_must_and_makes_few_files_in_vain(limit):
    made = set()
    site = fit_to_limit(
        [release(name) for name in "abc"],
        Size(files=1000, bytes=limit),
        lambda tried: Size(bytes=pages(extent(tried))),
        lambda paths: (made.add(path) or Size(files=1, bytes=3) for path in paths),
    )
    fitting = (s for s in RULE if pages(s) + sum(12 * models for models, _ in s) <= limit)
    assert extent(site) == next(fitting, RULE[-1])
    kept = site[-1].transcripts.get("sums", {})
    assert set(kept) == set(MODELS[: len(kept)])
    assert set(transcript_paths(site)) <= made and len(made) <= limit // 3 + 1
