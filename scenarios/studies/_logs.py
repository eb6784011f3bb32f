"""What one asynchronous and one generational run look like, from their birth logs."""

from matplotlib.figure import Figure

import asyncgp as gp
from asyncgp import study
from scenarios.papers._session import Session
from scenarios.studies._subjects import ASYNCHRONOUS, GENERATIONAL, Subject, fair_arms

PLOTS = (study.plot_timelines, study.plot_utilisation, study.plot_takeover, study.plot_diversity, study.plot_ancestry)


def logs(session: Session, subjects: list[Subject]) -> None:
    subject, clock, stop = (
        subjects[1],
        gp.SimulatedClock.lognormal(1, 1),
        gp.Stop(seconds=30 if session.quick else 120),
    )
    figure = Figure(figsize=(10, 11), layout="constrained")
    columns = figure.subplots(len(PLOTS), 2, sharex=True, sharey="row").T
    for mode, column in zip((ASYNCHRONOUS, GENERATIONAL), columns, strict=True):
        log = gp.run(
            subject.problem, fair_arms(workers=25)[mode], clock=clock, stop=stop, seed=session.seed, log=True
        ).log
        for plot, axes in zip(PLOTS, column, strict=True):
            plot(log, axes=axes)
            if axes is not column[-1]:
                axes.set_xlabel("")
        column[0].set_title(f"{mode}, {subject.name}")
    session.save(figure, "async-logs")
