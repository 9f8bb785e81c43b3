"""A download of the model that does not reach its end."""

import signal
import subprocess

import pytest
from support.hub import serving_hub


@pytest.mark.sqlite_only
def test_a_download_that_is_killed_or_cut_off_is_made_again(quoth, memory, tmp_path):
    memory.agent().record("pets", "We adopted a puppy.")
    with serving_hub() as hub:
        environment = hub.environment(tmp_path / "cache") | {"QUOTH_EMBEDDER": "acme/tiny"}

        def run(*words, halfway=None):
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            with subprocess.Popen(quoth.command(*words), env=environment, **pipes) as process:
                hub.halfway = halfway and (lambda: halfway(process))
                output = process.communicate(timeout=300)[0]
            assert "Traceback" not in output
            return process.returncode, output

        assert run("index", halfway=subprocess.Popen.kill)[0] == -signal.SIGKILL
        # The connection breaks, and the hub fails from then on.
        output = run("index", halfway=lambda _: setattr(hub, "fault", 403))[1]
        assert "could not be downloaded" in output and "until `quoth index` succeeds" in output, output
        output = run("search", "puppy")[1]
        assert "We adopted a puppy." in output and "words only" in output

        hub.fault = None
        assert run("index")[0] == 0
        output = run("search", "a young dog")[1]
        assert "We adopted a puppy." in output and "words only" not in output
