"""`asyncgp predict`."""

import argparse

import asyncgp as gp
from asyncgp._support._output import check_outputs
from asyncgp.cli._messages import tell
from asyncgp.cli._model_options import chosen_model, chosen_output
from asyncgp.cli._table_options import reading_options
from asyncgp.tables._writing import write_csv


def predict(options: argparse.Namespace) -> None:
    check_outputs([options.output], [options.model, options.file])
    model = chosen_model(options)
    table = gp.read_table(options.file, verbatim=True, **reading_options(options))
    tell(*table.notes)
    values, notes = model._apply(table)
    added = {"prediction": model._labels(values) if model.classes else values}
    added |= {f"probability of {label}": values[:, index] for index, label in enumerate(model.classes)}
    if options.interval is not None:
        added["low"], added["high"], on_rivals = model._interval(table, options.interval)
        notes += on_rivals
    with chosen_output(options) as output:
        write_csv(table, added, output)
    tell(*notes)
