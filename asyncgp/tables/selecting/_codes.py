"""Whether a column's numbers are amounts, or only name things: rows, subjects, batches."""

import re

import numpy as np
from numpy.typing import NDArray

from asyncgp.tables.spellings._cells import folded

_THINGS = (
    "subject|subj|patient|participant|person|respondent|student|customer|client|user|employee|operator|observer|rater|"
    "animal|rat|mouse|chick|cow|dog|litter|tree|plant|seed|genotype|variety|strain|species|"
    "sample|specimen|replicate|rep|batch|lot|block|plot|plate|machine|device|sensor|"
    "site|station|lab|school|hospital|clinic|store|shop|firm|company|branch|region|district|county|country|"
    "group|cluster|team|category|product|invoice|account|ticket|record|serial"
)
# "Number" alone is not enough, since an atomic number or a Reynolds number is an amount.
_NAMES_A_CODE = re.compile(
    rf"(?:.* )?(?<!of )(?:id|uid|identifier|code|zip|zipcode|postcode)|id .*"
    rf"|(?:{_THINGS}) ?(?:id|no|nr|num|number|index|#)|order (?:no|nr|number)"
)
_NAMES_A_THING = re.compile(_THINGS)
_NAMES_A_ROW = re.compile(r"no|nr|#|index|idx|row(?: ?(?:no|num|number|names?))?|unnamed 0")
_CALENDAR = "date|datetime|timestamp|year|yr|quarter|month|week"
_TIME = f"{_CALENDAR}|time|second|minute|hour|day|age|step|period|epoch|cycle|generation|iteration|visit|wave"
_MEASURES = (
    "dose|dosage|conc|concentration|temp|temperature|pressure|distance|length|width|depth|height|radius|diameter|size|"
    "area|volume|weight|mass|load|force|speed|velocity|voltage|current|frequency|angle|price|amount|quantity|count"
)
_NAMES_A_QUANTITY = re.compile(rf"[a-hj-z]\d*(?: .*)?|.*\b(?:{_TIME}|{_MEASURES})s?\b.*")
_NAMES_A_COUNT = re.compile(r"\w{2,}[^isu]s|(?:number|num|no) of .*")  # threads, but not obs or status
_NAMES_A_TIME = re.compile(rf"t(?: .*)?|.*\b(?:{_TIME})s?\b.*")
_NAMES_A_DATE = re.compile(rf"(?!age )(?:.* )?(?<!per )(?:{_CALENDAR})")
_FEWEST_BLOCKS = 5


def _words(name: str) -> str:
    """SampleID, sample_id and "Sample ID." are alike."""
    return " ".join(re.findall(r"[^\W_]+|#", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))))


def names_a_time(name: str) -> bool:
    return bool(_NAMES_A_TIME.fullmatch(_words(name)))


def is_calendar(name: str, values: NDArray[np.float64]) -> bool:
    """Whether these numbers are dates, and not the time since an experiment began."""
    are_years = values.min() >= 1500 and values.max() <= 2200
    return bool(names_a_time(name) if are_years else _NAMES_A_DATE.fullmatch(_words(name)) and values.min() != 0)


def _whole(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """The filled cells if all are whole numbers, and else none."""
    values = values[np.isfinite(values)]
    return values if all((np.rint(part) == part).all() for part in (values[:100], values)) else values[:0]


def _are_labels(words: str, values: NDArray[np.float64]) -> bool:
    """A bare "lot" may also be a lot's size, so its numbers must be in order, in runs, or close together.

    Sizes such as 8, 16 and 32 may be in order too, but they are uneven multiples of one number.
    """
    if not (len(values) and _NAMES_A_THING.fullmatch(words)):
        return bool(_NAMES_A_CODE.fullmatch(words))
    count, steps = len(np.unique(values)), np.diff(values)
    are_in_runs = np.count_nonzero(steps) == count - 1 <= len(values) / 2
    if abs(values).max() < 2**53 and np.gcd.reduce(values.astype(np.int64)) > 1 < len(set(np.diff(np.unique(values)))):
        return False
    return bool((steps >= 0).all() or are_in_runs or np.ptp(values) <= 10 * count)


def is_identifier(name: str, values: NDArray[np.float64]) -> bool:
    """Whole numbers that seldom recur, under a name such as ID."""
    words, values = _words(name), _whole(values)
    if len(values) < 3:
        return False
    if _are_labels(words, values):
        return 2 * len(np.unique(values)) > len(values)
    return bool(_NAMES_A_ROW.fullmatch(words)) and len(np.unique(values)) == len(values)


def is_row_number(name: str, values: NDArray[np.float64]) -> bool:
    """An identifier, or a count from 0 or 1 under no quantity's name."""
    if is_identifier(name, values):
        return True
    words, values = _words(name), _whole(values)
    if len(values) < 10 or values[0] not in (0, 1):
        return False
    if _NAMES_A_QUANTITY.fullmatch(words) or _NAMES_A_COUNT.fullmatch(words):
        return False
    steps = np.diff(values)
    return bool(steps.min() >= 1 and np.mean(steps == 1) >= 0.9)


def _numbers_erratic_blocks(values: NDArray[np.float64], target: NDArray[np.float64]) -> bool:
    """Whether they count off equal blocks of rows, whose targets differ beyond doubt but follow no smooth curve."""
    from scipy.special import fdtrc

    count = int(values[-1] - values[0]) + 1
    if values[0] not in (0, 1) or not _FEWEST_BLOCKS <= count <= len(values) / 2 or len(values) % count:
        return False
    if (values[0] + np.arange(count) != values.reshape(count, -1).T).any() or not np.isfinite(target).all():
        return False
    blocks = target.reshape(count, -1) / (abs(target).max() or 1)
    blocks = blocks - blocks.mean(axis=0)  # each block may repeat one course, as of times
    means, places, rows = blocks.mean(axis=1), np.linspace(-1, 1, count), blocks.shape[1]
    freedom = (count - 1) * (rows - 1)
    noise = np.sum((blocks.T - means) ** 2) / freedom
    rough = np.sum((means - np.polyval(np.polyfit(places, means, 2), places)) ** 2)
    steps = np.diff(means)
    turns = np.count_nonzero(np.diff(np.sign(steps[steps**2 > 8 * noise / rows])))  # of more than two standard errors
    chance = fdtrc(count - 3, freedom, rows * rough / (count - 3) / (noise + 1e-24))
    return bool(chance < 1e-4 and 2 * rough > np.sum(means**2) and turns >= 3)


def is_code(name: str, values: NDArray[np.float64], target: NDArray[np.float64] | None = None) -> bool:
    """Recurring whole numbers that name things. Two values need no such care, since any formula treats them alike."""
    words, whole = _words(name), _whole(values)
    if _are_labels(words, whole):
        return 2 < len(np.unique(whole)) <= len(whole) / 2
    if target is None or len(whole) < len(values) or _NAMES_A_QUANTITY.fullmatch(words):
        return False
    return _numbers_erratic_blocks(whole, target)
