"""A command may end at any moment: what was there before stays whole, and the next command works."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from itertools import count

import pytest

# Dies just before its n-th change to the output folder, so every such moment is tried.
DYING = """
import os, signal, sys
from featmatrix.cli import main
left, how = int(sys.argv.pop(1)), int(sys.argv.pop(1))
def hook(event, arguments):
    global left
    is_change = event in ("os.rename", "os.remove") or (event == "open" and "x" in str(arguments[1]))
    if is_change and "output" in str(arguments[0]) and (left := left - 1) == 0:
        os.kill(os.getpid(), how)
sys.addaudithook(hook)
sys.argv[0] = "featmatrix"
main()
"""
OLD_BUILD, BUILD = (
    ["build", "--features", "bm25,pl2"],
    ["build", "--features", "bm25,dph", "--stemmer", "none"],
)
OLD_TRAIN, TRAIN = ["train", "--model", "linear"], ["train", "--model", "linear", "--seed", "1"]
PROGRAM = [sys.executable, "-m", "featmatrix"]

pytestmark = pytest.mark.skipif(
    bool(os.environ.get("NUMBA_BOUNDSCHECK")), reason="each process would compile"
)


def contents(folder):
    files = [folder / "matrix.parquet", *folder.glob("models/[!.]*"), *folder.glob("runs/[!.]*")]
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture
def states(cli, tmp_path):
    """The files before and after a command, and a way to put the folder back."""
    output = tmp_path / "output"
    cli(*OLD_BUILD)
    cli(*OLD_TRAIN)
    shutil.copytree(output, tmp_path / "saved")

    def restore():
        shutil.rmtree(output)
        shutil.copytree(tmp_path / "saved", output)

    def of(command):
        before = contents(output)
        cli(*command)
        after = contents(output)

        def check():
            now = contents(output)
            assert now.keys() == before.keys() and all(
                now[name] in (before[name], after[name]) for name in now
            )
            cli(*command)
            assert contents(output) == after != before and not list(output.rglob("*partial"))
            restore()

        restore()
        return check

    return of


@pytest.mark.parametrize(
    ("command", "how", "step"),
    [
        (BUILD, signal.SIGKILL, 1),
        (TRAIN, signal.SIGKILL, 1),
        (BUILD, signal.SIGINT, 3),
        (TRAIN, signal.SIGINT, 5),
    ],
)
def test_a_kill_at_every_write(states, tmp_path, command, how, step):
    check = states(command)
    for moment in count(1, step):
        result = subprocess.run(
            [sys.executable, "-c", DYING, str(moment), str(how.value), *command],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in result.stderr
        check()
        if result.returncode == 0:
            break
    assert moment > 8


@pytest.mark.parametrize("command", [BUILD, TRAIN])
def test_a_full_disk(states, cli, command):
    check = states(command)
    for size in (100, 3000, 15_000):
        result = cli(
            *command,
            status=2,
            preexec_fn=lambda size=size: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        )
        assert "cannot write it" in result.stderr
        check()


def test_commands_on_one_folder_take_turns(states, tmp_path):
    check = states(BUILD)
    commands = [
        BUILD,
        ["search", "--query", "ferry"],
        BUILD,
        ["search", "--query", "ferry", "--stemmer", "porter"],
    ]
    processes = [
        subprocess.Popen([*PROGRAM, *command], cwd=tmp_path, stdout=subprocess.DEVNULL)
        for command in commands
    ]
    assert [process.wait() for process in processes] == [0] * 4
    check()


def test_a_kill_among_the_indexing_processes_leaves_none_behind(cli, tmp_path):
    for number in range(12):
        (tmp_path / f"{number}.tsv").write_text(
            "".join(f"{number}-{n}\t{f'owl w{n} ' * 40}\n" for n in range(20_000))
        )
    index = ["index", "--collection", ".", "--jobs", "2"]
    process = subprocess.Popen([*PROGRAM, *index], cwd=tmp_path)
    while process.poll() is None and not list(tmp_path.glob("output/index/*.segment")):
        time.sleep(0.002)
    process.kill()
    assert "240,000" in cli(*index, timeout=60).stdout  # A child that lived on would hold the folder's lock.
