import errno
import gzip
import lzma
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from bitlore import InputError
from bitlore._base.files import all_or_nothing, remove_unless_rewritten, write_bytes, writing

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, modes and devices")


def write(path, content=b"new", error=None):
    with writing(path) as stream:
        stream.write(content)
        if error:
            raise error


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_a_failure_leaves_earlier_files_whole_and_nothing_new(error, tmp_path):
    (tmp_path / "earlier").write_bytes(b"old")

    def write_all():
        with all_or_nothing():
            write(tmp_path / "earlier")
            write(tmp_path / "new" / "deep" / "file")
            write(tmp_path / "last", error=error)

    with pytest.raises(type(error)):
        write_all()
    assert [path.name for path in tmp_path.iterdir()] == ["earlier"]
    assert (tmp_path / "earlier").read_bytes() == b"old"


def test_a_link_is_followed_and_a_folder_is_not_replaced(tmp_path):
    (tmp_path / "link").symlink_to("target")
    write(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "target").read_bytes() == b"new"
    with pytest.raises(InputError, match="not a plain file"):
        write(tmp_path)


def test_one_result_cannot_replace_another(tmp_path):
    def write_twice():
        with all_or_nothing():
            for _ in range(2):
                with writing(tmp_path / "out" / "same"):
                    pass

    with pytest.raises(InputError, match="two results would share"):
        write_twice()
    assert not (tmp_path / "out").exists()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def rewrite(folder, content=b"new"):
    """Two files replace earlier ones, one is new, and one goes."""
    with all_or_nothing():
        for name in "abc":
            write(folder / name, content)
        remove_unless_rewritten(lambda: folder.glob("?"))


@pytest.fixture
def earlier(tmp_path):
    for name in "acz":
        (tmp_path / name).write_bytes(b"old")
    return contents(tmp_path)


@pytest.mark.parametrize("has_links", [True, False])
@pytest.mark.parametrize("name", "abcz")
def test_a_file_that_is_held_open_undoes_all(name, has_links, earlier, tmp_path, monkeypatch):
    def failing(step, is_failing=lambda *paths: paths[-1].name == name):
        def call(*paths):
            if is_failing(*paths):
                raise PermissionError(errno.EACCES, "in use")
            step(*paths)

        return call

    monkeypatch.setattr(Path, "replace", failing(Path.replace))
    monkeypatch.setattr(Path, "unlink", failing(Path.unlink))
    monkeypatch.setattr(Path, "hardlink_to", failing(Path.hardlink_to, lambda *_: not has_links))
    with pytest.raises(PermissionError, match=f"{name}'"):
        rewrite(tmp_path)
    assert contents(tmp_path) == earlier


def test_ctrl_c_waits_for_the_last_rename(earlier, tmp_path, monkeypatch):
    def replace(path, target):
        os.replace(path, target)  # noqa: PTH105
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(KeyboardInterrupt):
        rewrite(tmp_path)
    assert contents(tmp_path) == dict.fromkeys("abc", b"new")


@posix
def test_sigterm_ends_a_script_without_temporary_files(earlier, tmp_path):
    code = (
        "import signal; from bitlore._base.files import writing\n"
        "with writing('a'): signal.raise_signal(signal.SIGTERM)"
    )
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert (run.returncode, run.stderr, contents(tmp_path)) == (-signal.SIGTERM, b"", earlier)


@posix
def test_the_files_of_simultaneous_runs_do_not_mix(tmp_path):
    def run(number):
        with all_or_nothing():
            for name in range(20 + number):
                write(tmp_path / str(name), b"%d" % number)
            remove_unless_rewritten(lambda: tmp_path.glob("[0-9]*"))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(run, range(6)))
    [winner] = {*contents(tmp_path).values()}
    assert len(contents(tmp_path)) == 20 + int(winner)


@posix
def test_a_mode_is_kept_and_protection_respected(earlier, tmp_path):
    (tmp_path / "a").chmod(0o640)
    write(tmp_path / "a")
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o640
    (tmp_path / "z").chmod(0o444)
    for attempt in (lambda: write(tmp_path / "z"), lambda: rewrite(tmp_path)):
        with pytest.raises(InputError, match="z: this file is write-protected"):
            attempt()
    assert contents(tmp_path) == earlier | {"a": b"new"}


@posix
def test_descriptors_and_devices_are_written_to(tmp_path, capsysbinary):
    with (tmp_path / "log").open("ab", 0) as log:
        log.write(b"old ")
        write(f"/dev/fd/{log.fileno()}")
    write(os.devnull)
    write("-")
    assert (contents(tmp_path), capsysbinary.readouterr().out) == ({"log": b"old new"}, b"new")


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("xz", lzma)])
@pytest.mark.parametrize("size", [0, 70_000])
def test_compression_in_blocks(suffix, library, size, tmp_path):
    write_bytes(path := tmp_path / f"file.{suffix}", content := b"%d" % size * size)
    assert library.decompress(path.read_bytes()) == content
