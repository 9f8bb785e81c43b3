import shutil

import pytest
from support.hosts import eventually

from quoth.hooks import launcher, runner
from quoth.hooks.failures import recent_failures


@pytest.fixture
def jobs(monkeypatch):
    """The spaces for which a job would have started."""
    started = []
    monkeypatch.setattr(launcher, "start_job", lambda home, space, *events: started.append(space))
    return started


@pytest.fixture
def fire(home, tmp_path, capsys, monkeypatch, jobs):
    """Runs the hook in this process, where a slow machine must not cut it short, and returns its output."""
    monkeypatch.setattr(runner, "LIMIT_SECONDS", 60)
    monkeypatch.setattr(runner, "END_LIMIT_SECONDS", 60)

    def run(event, *args):
        (tmp_path / "event").write_text(event, "utf-8")
        capsys.readouterr()
        with (tmp_path / "event").open("rb") as given:
            runner.HookRun(["--home", str(home), *args]).run(given.fileno())
        return capsys.readouterr().out

    return run


@pytest.fixture
def reasons(home):
    return lambda: [failure.reason for failure in recent_failures(home)]


@pytest.fixture(autouse=True)
def no_job_outlives_its_test(home, reasons):
    yield
    if any("background job" in reason for reason in reasons()):
        stamp = home / "spaces" / "default" / "last-job"
        eventually(lambda: stamp.exists() and stamp.read_text())
    # A job also ends when its home goes.
    shutil.rmtree(home, ignore_errors=True)
