"""What a form asks of a table."""

from asyncgp.fitting._form import Form
from asyncgp.fitting._form_parsing import columns_in, query_near_misses
from asyncgp.tables._table import Columns, Table, find_all


def inputs_of(form: Form, table: Table, inputs: Columns | None, ignore: Columns) -> Columns | None:
    """The columns that it names. So none of them is left out on suspicion, and no other costs a row."""
    query_near_misses(form, table.names)
    named = columns_in(form, table.names)
    offered = set(table.names if inputs is None else find_all(table, inputs)) - set(find_all(table, ignore))
    if left_out := [name for name in named if name not in offered]:
        raise ValueError(f"the form uses the column {left_out[0]!r}, which is not among the inputs")
    return named or inputs
