"""Should islands wait for each other to migrate, and do they curb bloat?"""

import statistics

import attrs

import asyncgp as gp
from asyncgp import study
from scenarios.papers._session import Session, panels, print_table
from scenarios.studies._contrasts import (
    BUDGETS,
    chance_of_lower,
    contrast,
    median_ratio,
    starred,
    with_loss_at_equal_time,
)
from scenarios.studies._subjects import Subject

SLOWNESS = (1, 2, 4, 8)  # of each island's workers, when they are uneven
EVEN = gp.SimulatedClock.lognormal(1, 0.5)
CLOCKS = {"even": EVEN, "uneven": EVEN * gp.SimulatedClock.of(lambda child, _: SLOWNESS[child.population])}
ISLAND = gp.SteadyState(capacity=50, actors=2)
ISLANDS = gp.Islands(ISLAND, count=len(SLOWNESS), topology="ring", every_rounds=5, migrants=2)
WHOLE = attrs.evolve(ISLAND, capacity=ISLAND.capacity * ISLANDS.count, actors=ISLAND.actors * ISLANDS.count)
ONE, SIZE = "one population", "size over the run"


def _mean_size(result: gp.Result) -> float:
    return statistics.fmean(report.mean_size for report in result.history)


def _ratio_of_sizes(results: study.Results, arm: str, against: str) -> str:
    stars = starred(contrast(results, arm, against, SIZE)["p_wilcoxon"])
    return f"{median_ratio(results, arm, against, SIZE):.2f}{stars}"


def migration(session: Session, subjects: list[Subject]) -> None:
    settings = {ONE: (WHOLE, EVEN)}
    for workers, clock in CLOCKS.items():
        settings[f"synchronous, {workers}"] = attrs.evolve(ISLANDS, wait=True), clock
        settings[f"asynchronous, {workers}"] = ISLANDS, clock
    tables = [subject for subject in subjects if isinstance(subject.problem, gp.Regression)]
    figure, timing, structure = panels(len(tables), 9, 3.4), [], []
    for axes, subject in zip(figure.axes, tables, strict=True):
        subject = attrs.evolve(subject, runs=30)
        stop = gp.Stop(matings=subject.rounds * WHOLE.capacity * 2 // 3)
        results = subject.run(session, "Migration", settings, stop, {SIZE: _mean_size})
        for workers in CLOCKS:
            pair = f"asynchronous, {workers}", f"synchronous, {workers}"
            both = with_loss_at_equal_time(results.select(pair))
            chances = [chance_of_lower(both, *pair, measure) for measure in BUDGETS.values()]
            speed = f"{1 / median_ratio(both, *pair, 'seconds'):.2f}"
            timing.append([subject.name, workers, speed, *chances, _ratio_of_sizes(both, *pair)])
        cells = [
            f"{_ratio_of_sizes(results, arm, ONE)} ({chance_of_lower(results, arm, ONE, 'loss')})"
            for arm in list(settings)[1:]
        ]
        structure.append([subject.name, *cells])
        rounds = results.rounds
        # Islands report in turn, so each point is the mean over as many matings as five rounds of the whole have.
        stretch = 5 * WHOLE.capacity
        sizes = rounds.groupby(["arm", "run", -(-rounds["matings"] // stretch) * stretch])["mean_size"].mean()
        for arm in settings:
            axes.plot(sizes[arm].groupby("matings").median(), ".--" if "uneven" in arm else ".-", label=arm)
        axes.set(title=subject.name, xlabel="matings (simulated clock)", ylim=(0, None))
    figure.axes[0].set_ylabel("mean size (median run)")
    figure.axes[0].legend(fontsize="small")
    header = ["problem", "workers", "speed", *(f"lower loss, equal {budget}" for budget in BUDGETS), "size"]
    print_table("Asynchronous against synchronous migration, simulated", header, timing)
    title = "Mean size over one population's (and the chance of a lower loss), at equal matings"
    print_table(title, ["problem", *list(settings)[1:]], structure)
    session.save(figure, "async-migration")
