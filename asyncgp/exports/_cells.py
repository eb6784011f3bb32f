"""How a spreadsheet reads a table's cells as `predict` does.

A spreadsheet holds a cell as a number if it recognised one, and otherwise as text, so each reading covers both.
Only functions that Excel, LibreOffice and Google Sheets all have are used.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from asyncgp._support._text import printable
from asyncgp.tables._inputs import MISSING_LABEL, Category, Date, Input, Number
from asyncgp.tables._preparation import Preparation
from asyncgp.tables.columns._column import category_key
from asyncgp.tables.spellings._cells import USUAL_MISSING
from asyncgp.tables.spellings._dates import DAY_FIRST
from asyncgp.tables.spellings._notations import MINUTES, MULTIPLES, POWERS
from asyncgp.tables.spellings._numbers import CLOCK, CURRENCY
from asyncgp.tables.spellings._units import unit_key

# The marks that the spreadsheet's own language expects in a number.
_OWN_DECIMAL, _OWN_THOUSANDS = "MID(1/2,2,1)", "MID(FIXED(1000),2,1)"
_LINE_BREAK = "CHAR(10)"
_NO_BREAK_SPACE = '"\N{NO-BREAK SPACE}"'  # CHAR(160) depends on the system's encoding
_FIRST_SAFE_YEAR = 1904  # no workbook has earlier dates on every calendar, and Excel's DATE adds 1900 to 1899
_CYCLES = 2000  # years that leave the calendar as it is, since it repeats every 400


class CellReading(NamedTuple):
    """Formulas for one input's cell."""

    conditions: list[str]  # all are true if the cell has a value; none is ever an error
    variables: dict[str, str]


def _text(text: str) -> str:
    return '"' + printable(text).replace('"', '""') + '"'


def _replaced(text: str, replacements: dict[str, str]) -> str:
    for old, new in replacements.items():
        text = f"SUBSTITUTE({text},{old},{new})"
    return text


def _hours(cell: str, number: Number) -> str:
    hours = f"VALUE({cell})*24"  # a spreadsheet holds 12:00 as half a day
    if number.notation != MINUTES:
        return f"({hours})"
    # It has taken 58:30 for 58:30:00. Only seconds, or a length that no time had, show which was written.
    is_too_long = f"{hours}>{2 * number.largest!r}" if number.largest else "FALSE"
    from_number = f"IF(SECOND({cell})>0,1,IF({is_too_long},60,NA()))"
    return f'({hours}/IF(ISNUMBER({cell}),{from_number},IF(ISNUMBER(FIND(":",{cell},FIND(":",{cell})+1)),1,60)))'


def _number(cell: str, number: Number, has_decimal_comma: bool) -> str:
    unit = number.unit
    if unit == CLOCK:
        return _hours(cell, number)
    if not unit and not has_decimal_comma and number.notation != MULTIPLES:
        return f"VALUE({cell})"
    text = packed = _replaced(cell, {'" "': '""', _NO_BREAK_SPACE: '""', '"\N{MINUS SIGN}"': '"-"'})
    if unit.isascii() and unit.isalpha() and not number.notation and not re.fullmatch(CURRENCY, unit):
        # As `unit_key` has it, 2 Days are in the unit of 1 day.
        if unit[0] not in "mM" and len(unit) > 1:
            text, unit = f"LOWER({text})", unit_key(unit)
        if len(unit) > 1:
            text = _replaced(text, {_text(unit + "s"): _text(unit)})
    for part in filter(None, re.split(f"^({CURRENCY})", unit.replace(" ", ""))):  # $5k has a part on each side
        text = f'SUBSTITUTE({text},{_text(part)},"",1)'
    if re.search(CURRENCY, unit):  # 950.- has no cents
        text = _replaced(text, {'"--"': '"-"', '".-"': '""', '",-"': '""'})
    if number.notation == MULTIPLES:
        letters = sorted(POWERS, key=len, reverse=True)
        text = _replaced(text, {_text(each): f'"E{POWERS[each]}"' for each in letters})
    decimal, thousands = ('","', '"."') if has_decimal_comma else ('"."', '","')
    from_text = "VALUE({})".format(_replaced(text, {decimal: '"|"', thousands: _OWN_THOUSANDS, '"|"': _OWN_DECIMAL}))
    if re.fullmatch(CURRENCY, unit):  # an accountant's zero
        from_text = f"IF(OR({packed}={_text(unit + '-')},{packed}={_text('-' + unit)}),0,{from_text})"
    # 12% is held as 0.12, but a bare 12 is in percent already. Where CELL cannot tell, the cell is taken to show %.
    to_percent = f'*IF(AND(ABS({cell})>1,IFERROR(LEFT(CELL("format",{cell}))<>"P",FALSE)),1,100)' * (unit == "%")
    return f"IF(ISNUMBER({cell}),{cell}{to_percent},{from_text})"


def _days(cell: str, date: Date) -> str:
    year, month, day = map(int, date.origin.split("-"))
    origin, late_origin = (f"DATE({each},{month},{day})" for each in (year, year + _CYCLES))
    if year >= _FIRST_SAFE_YEAR:
        from_number = f"{cell}-{origin}"
    else:
        from_number = f"DATE(YEAR({cell})+{_CYCLES},MONTH({cell}),DAY({cell}))+MOD({cell},1)-{late_origin}"
    # Text is put year first, which a spreadsheet reads alike in every language.
    if date.order:
        spread = _replaced(f"TRIM({cell})", {'"."': '" "', '"-"': '" "', '"/"': '" "', '" "': 'REPT(" ",40)'})
        first, second, years = (f"TRIM(MID({spread},{start},40))" for start in (1, 41, 81))
        days, months = (first, second) if date.order == DAY_FIRST else (second, first)
        years = f"IF(LEN({years})=2,{date.hundred_from}+MOD({years}-{date.hundred_from},100),{years})"
        text = f'TRIM({years}+{_CYCLES}&"-"&{months}&"-"&{days}&" "&MID({spread},121,200))'
        return f"IF(ISNUMBER({cell}),{from_number},VALUE({text})-{late_origin})"
    text = f"LEFT({cell},4)+{_CYCLES}&" + _replaced(f"MID({cell},5,40)", {'"/"': '"-"', '"T"': '" "', '"Z"': '""'})
    from_text = f'VALUE({text}&IF(LEN({cell})=7,"-01",""))-{late_origin}'  # 2024-03 is that month's first day
    if year >= _FIRST_SAFE_YEAR:  # for the name of a month
        named = f'IFERROR(VALUE({cell}),VALUE(SUBSTITUTE({cell}," ","-")))'
        from_text = f"IFERROR({from_text},{named}-{origin})"
    return f"IF(ISNUMBER({cell}),{from_number},{from_text})"


def _sides(cell: str, label: str) -> tuple[str, str]:
    """What to make of the cell, and what that equals if it has this label."""
    key = category_key(label)
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", key) and len(key) < 16:  # a spreadsheet turns 01 into 1
        return f'IFERROR(VALUE({cell}),"")', key
    if key.lower() == "na":  # the one label in which letter case matters
        return f'IF(EXACT(TRIM({cell}),"NA"),"<NA>",LOWER(TRIM({cell})))', _text("<NA>" if key == "NA" else key)
    if key in ("true", "false"):  # and these into logical values
        return f'IF(ISLOGICAL({cell}),IF({cell},"true","false"),LOWER(TRIM({cell})))', _text(key)
    words = _replaced(cell, {_LINE_BREAK: '" "', _NO_BREAK_SPACE: '" "'})
    return f"LOWER(TRIM({words}))", _text(label.lower())


def _matched(cell: str, labels: Sequence[str], is_numbered: bool = False) -> str:
    """0 if the cell has none of the labels, and else 1, or its label's place from 1. MATCH would read wildcards."""
    known: dict[str, dict[str, str]] = {}
    for place, label in enumerate(labels, 1):
        reading, value = _sides(cell, label)
        known.setdefault(reading, {})[value] = str(place)
    sums = (
        f"SUMPRODUCT(--({reading}={{{','.join(places)}}})" + f",{{{','.join(places.values())}}}" * is_numbered + ")"
        for reading, places in known.items()
    )
    return f"IFERROR({'+'.join(sums) or 0},0)"


def _is_missing(cell: str, category: Category) -> str:
    spellings = ",".join(_text(each) for each in USUAL_MISSING if each not in category.labels)
    return f"IFERROR(SUMPRODUCT(--EXACT(TRIM({cell}),{{{spellings}}}))>0,TRUE)"


def _category(cell: str, category: Category) -> CellReading:
    tests = {label: "=".join(_sides(cell, label)) for label in category.labels}
    conditions = [_is_filled(cell), f"{_matched(cell, category.labels)}>0"]
    if category.labels_gaps:
        is_missing = _is_missing(cell, category)
        tests = {label: f"IFERROR(AND({conditions[0]},{test}),FALSE)" for label, test in tests.items()}
        tests[MISSING_LABEL], conditions = is_missing, [f"OR({is_missing},{conditions[1]})"]
    return CellReading(conditions, {name: f"IF({tests[label]},1,0)" for name, label in category.indicators.items()})


def place_of_label(category: Category, preparation: Preparation, labels: Sequence[str]) -> str:
    """A formula for where the cell's label comes among these, from 1. It is 0 for any other."""
    cell = _address(category, preparation)
    place = f"IF({_is_filled(cell)},{_matched(cell, labels, is_numbered=True)},0)"
    if category.labels_gaps and MISSING_LABEL in labels:
        return f"IF({_is_missing(cell, category)},{labels.index(MISSING_LABEL) + 1},{place})"
    return place


def _is_filled(cell: str) -> str:
    """Arithmetic takes an empty cell for 0."""
    return f"COUNTBLANK({cell})=0"


def _address(input: Input, preparation: Preparation) -> str:
    if preparation.has_separator_line:  # Excel hides that line and LibreOffice shows it, so their rows differ
        return "INDEX({0}:{0},ROW())".format(input.address.rstrip("0123456789"))
    return input.address


def if_unread(input: Input, preparation: Preparation, stand_in: str) -> str:
    """`predict` reads more spellings of a date than a spreadsheet can, so one with digits must not pass for a gap."""
    if not isinstance(input, Date):
        return stand_in
    digits = f"SUMPRODUCT(--ISNUMBER(FIND({{0,1,2,3,4,5,6,7,8,9}},{_address(input, preparation)})))"
    return f"IF({digits}>0,NA(),{stand_in})"


def read_cell(input: Input, preparation: Preparation) -> CellReading:
    cell = _address(input, preparation)
    if isinstance(input, Category):
        return _category(cell, input)
    if isinstance(input, Date):
        value = _days(cell, input)
    else:
        assert isinstance(input, Number)
        value = _number(cell, input, input.column in preparation.decimal_commas)
        if input.may_be_a_switch:
            value = f'IF(LOWER(TRIM({cell}))="true",1,IF(LOWER(TRIM({cell}))="false",0,{value}))'
            value = f"IF(ISLOGICAL({cell}),N({cell}),{value})"
    # The second variable, if there is one, says that the cell is missing.
    return CellReading([_is_filled(cell), f"ISNUMBER({value})"], dict(zip(input.meanings, (value, "0"), strict=False)))
