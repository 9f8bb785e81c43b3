import subprocess
import sys

import pytest

FRAMEWORKS = {"openai-agents": "agents", "langgraph": "langchain", "pydantic-ai": "pydantic_ai"}


def run(code):
    return subprocess.run([sys.executable, "-c", f"import sys; {code}"], capture_output=True, text=True)


def test_the_package_loads_no_framework():
    loaded = run("import quoth.integrations.tools, quoth.integrations.users; print(*sys.modules)").stdout.split()
    assert "quoth.integrations" in loaded and not {*FRAMEWORKS.values(), "langgraph"} & set(loaded)


@pytest.mark.parametrize(("extra", "package"), FRAMEWORKS.items())
def test_a_missing_extra_is_named(extra, package):
    error = run(f"sys.modules[{package!r}] = None; import quoth.integrations.{extra.replace('-', '_')}").stderr
    assert f'pip install ".[{extra}]"' in error.splitlines()[-1]
