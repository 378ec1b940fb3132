"""Printing a dry run's estimate of requests, tokens, cost and GPU placement."""

from collections.abc import Sequence

from evalsite.cli.output.terminal import print_table, say
from evalsite.evaluate.plan.estimate import Demand, EngineStart, Estimate
from evalsite.util.text import money

_HEADER = ["Model", "Benchmark", "Requests", "Tokens in", "Tokens out", "Cost", "Lengths"]


def print_estimate(estimate: Estimate) -> None:
    demands = estimate.demands
    if not demands:
        print("No reply is missing.")
        return
    rows = [[_who(d), d.benchmark, *_counts([d]), _cost(d), _basis(d)] for d in demands]
    is_priced = any(demand.cost is not None for demand in demands)
    if len(demands) > 1:
        rows.append(["Total", "", *_counts(demands), money(estimate.cost) if is_priced else "", ""])
    print_table(_HEADER, rows, _HEADER[2:-1])
    print()
    if is_priced:
        longest = sum(demand.cost_at_full_length or 0 for demand in demands)
        say(
            f"About {money(estimate.cost)} {estimate.currency}, or {money(longest)} if every "
            "reply ran to its limit, the thinking budget included."
        )
    if unpriced := dict.fromkeys(demand.model for demand in estimate.unpriced):
        say(f"No `price` is set for {', '.join(unpriced)}, so that cost is not included.")
    if any(demand.is_paid and not demand.measured_on for demand in demands):
        say("A trial with --limit 10 replaces guessed lengths with measured ones.")
    if estimate.engines:
        print()
        print_table(["Engine", "GPUs", "Starts"], map(_placed, estimate.engines))


def _who(demand: Demand) -> str:
    return demand.model if demand.role == "candidate" else f"{demand.model} ({demand.role})"


def _counts(demands: Sequence[Demand]) -> list[str]:
    fields = ("requests", "prompt_tokens", "completion_tokens")
    return [f"{sum(getattr(demand, field) for demand in demands):,}" for field in fields]


def _cost(demand: Demand) -> str:
    if demand.cost is None:
        return "no price" if demand.is_paid else ""
    return money(demand.cost)


def _basis(demand: Demand) -> str:
    return f"from {demand.measured_on:,} stored" if demand.measured_on else "guessed"


def _placed(engine: EngineStart) -> list[str]:
    gpus = ",".join(map(str, engine.gpus or ())) or f"any {engine.gpus_needed}"
    if engine.at_once:
        return [engine.model, gpus, "with the first answer" if engine.is_judge else "at once"]
    return [engine.model, gpus, "after the candidates" if engine.is_judge else "in its turn"]
