"""`asyncgp fit`."""

import argparse
import logging
from typing import Any

import asyncgp as gp
from asyncgp._support._output import check_outputs
from asyncgp.cli._messages import tell
from asyncgp.cli._repeating import repeating_command
from asyncgp.cli._summary import as_json, as_text
from asyncgp.cli._table_options import comma_list, given, reading_options
from asyncgp.cli.settings._form import form_setting
from asyncgp.engine.running._options import USUAL_STOP
from asyncgp.models._resuming import resumable
from asyncgp.models._search import fit_so_far

_COLUMN_LISTS = ("inputs", "ignore", "categories", "amounts")
_RUN_OPTIONS = ("seed", "threads", "checkpoint", "resume", "overwrite", "scheduler")


def _columns(lists: list[str], table: gp.Table) -> list[str]:
    return [name for text in lists for name in ([text] if text in table.names else comma_list(text))]


def _prepare(options: argparse.Namespace) -> gp.TableSearch:
    table = gp.read_table(options.file, **reading_options(options))
    tell(*table.notes)  # now, since they may explain why a column is not found
    columns: Any = {name: _columns(lists, table) for name, lists in given(options, *_COLUMN_LISTS).items()}
    test = options.test and gp.read_table(options.test, **reading_options(options))
    settings = dict(**columns, test=test, **given(options, *options.settings), **form_setting(options))
    search = resumable(gp.TableSearch, table, settings, options.checkpoint, options.resume)
    tell(*search.notes[len(table.notes) :])
    return search


def _search(options: argparse.Namespace, problem: gp.Problem, stop: gp.Stop) -> gp.Result:
    plan = gp.usual_plan(problem, **given(options, "capacity", "actors"))
    if options.resume and options.checkpoint and options.checkpoint.exists():
        tell(f"Resuming {options.checkpoint}. What it has already used counts against the budget.")
    # Dask would bury the one line about a lost scheduler under tracebacks.
    logging.getLogger("distributed.client").disabled = True
    return gp.run(problem, plan, stop=stop, progress=True, **given(options, *_RUN_OPTIONS))


def _deliver(options: argparse.Namespace, search: gp.TableSearch, found: gp.Fit) -> None:
    tell(*found.notes[len(search.notes) :])
    try:
        print(as_json(found) if options.json else as_text(found), flush=True)
    finally:  # a closed pipe must not cost the files
        if options.save:
            found.model.save(options.save)
            tell(f"Saved the model to {options.save}.")
        if options.report:
            gp.report.write_page(found, options.report, command=repeating_command(options, found.result))
            tell(f"Wrote the report to {options.report}.")


def fit(options: argparse.Namespace) -> None:
    budget = given(options, "seconds", "rounds", "matings")
    stop = gp.Stop(**budget) if budget else USUAL_STOP
    check_outputs([options.save, options.report, options.checkpoint], filter(None, [options.file, options.test]))
    search = _prepare(options)
    try:
        result = _search(options, search.problem, stop)
    except (KeyboardInterrupt, gp.ClusterError) as interruption:
        if so_far := fit_so_far(search, interruption):
            if options.checkpoint and not so_far.result.checkpoint_error:
                tell(f"Saved the run to {options.checkpoint}. To carry on, add --resume to the same command.")
            _deliver(options, search, so_far)
        raise
    _deliver(options, search, search.conclude(result))
