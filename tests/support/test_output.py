import os
import threading

import pytest

from asyncgp._support._output import check_outputs, open_output


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "out").write_text("old")

    def write_half():
        with open_output(path) as file:
            file.write("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["out"])


def test_a_link_is_followed_and_permissions_are_kept(tmp_path):
    (real := tmp_path / "real").touch(0o600)
    (link := tmp_path / "link").symlink_to(real)
    with open_output(link) as file:
        file.write("new")
    assert (real.read_text(), link.is_symlink(), real.stat().st_mode & 0o777) == ("new", True, 0o600)


@pytest.mark.parametrize("make_link", [os.symlink, os.link])
def test_an_input_is_known_under_another_name(tmp_path, make_link):
    (tmp_path / "data").touch()
    make_link(tmp_path / "data", tmp_path / "alias")
    with pytest.raises(ValueError, match="also an input"):
        check_outputs([tmp_path / "alias"], [tmp_path / "data"])


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(pipe.read_text()), daemon=True)
    reader.start()
    with open_output(pipe) as file:
        file.write("through")
    reader.join(60)
    assert (received, pipe.is_fifo()) == (["through"], True)
