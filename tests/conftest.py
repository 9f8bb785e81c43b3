import os

import pytest
from hypothesis import HealthCheck, settings
from support.cli import Cli

from quoth import Memory

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# The agent frameworks must reach nothing. Some read these when they are imported.
os.environ.update(
    OPENAI_AGENTS_DISABLE_TRACING="1",
    LANGSMITH_TRACING="false",
    LANGSMITH_TRACING_V2="false",
    LANGCHAIN_TRACING_V2="false",
    PYDANTIC_AI_NO_VERSION_CHECK="1",
    PYDANTIC_AI_NO_BANNER="1",
)

# `make test-hosts` runs these.
collect_ignore = ["real_hosts"]

# The model's cache is the one thing that tests share with the user, so that it downloads once.
_MODEL_CACHE = os.environ.get("HF_HOME") or os.path.join(  # noqa: PTH118
    os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"),  # noqa: PTH111
    "huggingface",
)
_PLACES = (
    "CLAUDE_",
    "CODEX_",
    "GEMINI_",
    "CURSOR_",
    "OPENCODE_",
    "COPILOT_",
    "CLINE_",
    "PI_",
    "OPENCLAW_",
    "QUOTH_",
    "XDG_",
    "GIT_",
)


@pytest.fixture(autouse=True)
def user_home(tmp_path_factory, monkeypatch):
    """A scratch stand-in for the user's home folder. Vectors are off unless a test turns them on."""
    folder = tmp_path_factory.mktemp("user")
    for name in [name for name in os.environ if name.startswith(_PLACES)]:
        monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("HF_HOME", _MODEL_CACHE)
    monkeypatch.setenv("QUOTH_EMBEDDER", "none")
    monkeypatch.setenv("QUOTH_TIMEZONE", "UTC")
    return folder


@pytest.fixture
def home(tmp_path, database_url):
    return tmp_path / "home"


@pytest.fixture
def memory(home):
    with Memory(home) as opened:
        yield opened


@pytest.fixture
def quoth(home, capsys):
    """Runs commands on the scratch home."""
    return Cli(home, capsys)
