"""A progress bar on standard error."""

import sys
from typing import Any

from tqdm import tqdm

_TERMINAL_SECONDS, _FIRST_FILE_SECONDS, _FILE_SLOWING = 0.1, 2.0, 1.25


class Bar(tqdm):
    """A bar that does not flood a log. A file keeps every drawing, so there they come ever more rarely."""

    def __init__(self, **options: Any) -> None:
        self._is_terminal = sys.stderr.isatty()
        interval = _TERMINAL_SECONDS if self._is_terminal else _FIRST_FILE_SECONDS
        super().__init__(file=sys.stderr, mininterval=interval, miniters=0, dynamic_ncols=self._is_terminal, **options)

    def advance(self, amount: float) -> None:
        if self.update(amount) and not self._is_terminal:
            self.mininterval *= _FILE_SLOWING
