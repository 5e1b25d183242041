"""Damaged saved files, and writes that fail. FUZZ_ROUNDS sets a longer run."""

import io
import json
import os
import random
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import bitlore
import pytest

SAVED = sorted((Path(__file__).parent / "saved").glob("*.bitlore"))
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "60"))
ODD_VALUES = [None, True, -1, 0, 3, 2**31, 2**70, 1e308, "", "x", [], [[]], [2**40], {}]


def places(value):
    """Every container in a document, with each of its keys."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


def damaged(content, rng):
    """Raw bytes, a value in the document, or an array, where the checksums still hold."""
    kind = rng.randrange(4)
    if kind == 0:
        at = rng.randrange(len(content))
        return content[:at] + rng.randbytes(rng.randrange(3)) + content[at + rng.randrange(9) :]
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = rng.choice(list(members))
    if kind == 1:
        at = rng.randrange(min(len(members[name]), 200))
        members[name] = (
            members[name][:at] + bytes([rng.choice(b"09(,\xff")]) + members[name][at + 1 :]
        )
    else:
        document = json.loads(members["bitlore.json"])
        container, key = rng.choice(list(places(document)))
        container[key] = rng.choice(ODD_VALUES)
        members["bitlore.json"] = json.dumps(document)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return buffer.getvalue()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_a_damaged_file_opens_or_gets_an_error_of_ours(path, tmp_path):
    rng, copy, n_refused = random.Random(path.name), tmp_path / "damaged", 0
    for _ in range(ROUNDS):
        copy.write_bytes(damaged(path.read_bytes(), rng))
        try:
            bitlore.load(copy)
        except bitlore.BitloreError:
            n_refused += 1
    assert n_refused > ROUNDS / 5


@pytest.mark.skipif(os.name != "posix", reason="needs resource limits")
@pytest.mark.parametrize("is_killed", [False, True], ids=["full disk", "kill"])
def test_a_write_that_is_cut_short_leaves_the_earlier_file_whole(is_killed, X, tmp_path):
    earlier, path = bitlore.best_basis(X), tmp_path / "kept"
    earlier.save(path)
    # Past the size limit a write fails, or its signal kills the process.
    script = f"""
import resource, signal, bitlore
signal.signal(signal.SIGXFSZ, signal.{"SIG_DFL" if is_killed else "SIG_IGN"})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
bitlore.Basis([[column] for column in range(999)]).save({str(path)!r})
"""
    run = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, check=False)
    assert run.returncode == (-signal.SIGXFSZ if is_killed else 1)
    assert bitlore.load(path) == earlier
    assert is_killed or list(tmp_path.iterdir()) == [path]
