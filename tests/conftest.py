import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time, and parallel workers must agree on the tests' names."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def data():
    """The public collections, which are kept beside the checkout."""
    if not DATA.is_dir():
        pytest.skip("the public collections are not in ../shared/data")
    return DATA


@pytest.fixture
def cli(tmp_path):
    """Run the real program in an empty folder, and check its exit status."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "featmatrix", *map(str, arguments)]
        result = subprocess.run(command, **{"cwd": tmp_path, "capture_output": True, "text": True} | options)
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == status, result.stderr
        return result

    return run


@pytest.fixture
def small_segments(monkeypatch):
    """Cut even a tiny collection into many segments and shards."""
    monkeypatch.setattr("featmatrix.index.tasks.MAX_DOCUMENTS", 4)
    monkeypatch.setattr("featmatrix.index.scope.SHARD_DOCUMENTS", 8)


@pytest.fixture
def shell(tmp_path):
    """Run a script in an empty folder, with this environment's programs first on PATH."""

    def run(script):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        command = ["bash", "-euo", "pipefail", "-c", script]
        result = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert result.returncode == 0, f"{script}\n{result.stderr}"
        return result.stdout

    return run
