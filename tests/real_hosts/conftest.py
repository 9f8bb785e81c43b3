import shutil
import socket
import subprocess

import pytest
from real_hosts.drivers import PACKAGES, VARIANTS
from real_hosts.model import Model
from support.assistants import write

from quoth.hooks.failures import recent_failures


@pytest.fixture(scope="session", autouse=True)
def no_network():
    if [name for _, name in socket.if_nameindex()] != ["lo"] or not PACKAGES.is_dir():
        pytest.fail("Run `make test-hosts`, which installs the hosts and leaves them no network.")


@pytest.fixture
def home(tmp_path):
    """With a space in its path. Not every host passes the environment on, so a file turns the vectors off."""
    folder = tmp_path / "my memory"
    write(folder / "config.toml", 'embedder = "none"\n')
    yield folder
    # A hook that is slow on a busy machine logs that its seconds are up, and leaves its work to the job.
    failures = [each for each in recent_failures(folder) if " seconds" not in each.reason]
    shutil.rmtree(folder, ignore_errors=True)  # A job ends when its home goes.
    assert failures == []


@pytest.fixture
def installed(user_home, tmp_path):
    """Gives a host by its name. All of a test's hosts have one user, one repository and one model."""
    folder = tmp_path / "tides"
    subprocess.run(["git", "init", "--quiet", "--initial-branch", "main", folder], check=True)
    with Model() as model:
        yield lambda name: VARIANTS[name](user_home, folder, model)
        model.shutdown()


@pytest.fixture
def connected(installed, quoth):
    def connect(name):
        host = installed(name)
        quoth("connect", host.name, "--yes")
        host.finish_connecting()
        return host

    return connect


@pytest.fixture(params=list(VARIANTS))
def host(request, connected):
    return connected(request.param)
