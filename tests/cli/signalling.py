"""The command in a process of its own, stopped by a signal."""

import signal
import subprocess
import sys

from tests.doors import PATIENCE


def signalled(number, *arguments):
    """Sends the signal once the search shows progress. Gives the exit status, the output and the errors."""
    with subprocess.Popen(
        [sys.executable, "-m", "asyncgp", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job would inherit "ignore"
    ) as process:
        while process.stderr.read(1) not in (b"%", b""):
            pass
        process.send_signal(number)
        out, err = process.communicate(timeout=PATIENCE)
    return process.returncode, out, err
