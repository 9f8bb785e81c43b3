import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support.graphs import edges, names

from quoth.core.errors import Ambiguous, NotFound
from quoth.notes.graph import project_graph

GRAPHIFY = shutil.which("graphify")
needs_graphify = pytest.mark.skipif(not GRAPHIFY, reason="graphify is not on PATH (pip install graphifyy)")
CODE = {
    "nodes": [
        {"id": "a_run", "label": "run()", "source_file": "a.py", "source_location": "L3"},
        {"id": "b_run", "label": "run()", "source_file": "b.py"},
        {"id": 7, "label": "loadConfig()", "source_file": "b.py"},
        "not a node",
    ],
    "edges": [{"source": "a_run", "target": 7, "relation": "calls"}, {"source": "a_run", "target": ["gone"]}],
}


def graphify(*words, folder):
    return subprocess.run([GRAPHIFY, *words], cwd=folder, check=True, capture_output=True, encoding="utf-8").stdout


@pytest.fixture
def exported(quoth, pottery, notes, tmp_path):
    notes.write("Kiln", "Back to [[Glaze firing]].", relatesTo="[[Glaze firing]]")
    file = tmp_path / "graph.json"
    file.write_text(quoth("graph", "export", "--vault", notes.folder).out, encoding="utf-8")
    return file


def test_an_export_read_back_answers_like_its_vault(pottery, exported):
    copy = pottery.of_file(exported)
    assert edges(copy.explain("Kiln")) == edges(pottery.explain("Kiln"))
    assert ("Kiln", "mentions", "Glaze firing") in edges(copy.explain("Kiln"))
    assert copy.explain("Old firing").nodes[0].superseded_by == ("Glaze firing",)
    assert names(copy.tagged("domain")) == ["Glaze firing"]


def test_a_code_graph(graph, tmp_path):
    (file := tmp_path / "code.json").write_text(json.dumps(CODE))
    code = graph.of_file(file)
    answer = code.query("load the config")
    assert edges(answer) == {("a_run", "calls", "loadConfig()")}
    assert answer.nodes[1].path == "a.py:L3" and answer.notices[0].startswith("2 entries")
    assert names(code.path("loadconfig", "a_run")) == ["loadConfig()", "a_run"]
    with pytest.raises(Ambiguous, match=r"a_run.*b_run"):
        code.explain("run")


@pytest.mark.parametrize(
    "content", [b"hunter2", b"\xff\xfe\xfd", b"[" * 100_000, b'{"nodes": "hunter2"}', None], ids=range(5)
)
def test_a_file_that_is_no_graph_is_refused_unquoted(quoth, tmp_path, content):
    if content:
        (tmp_path / "bad.json").write_bytes(content)
    error = quoth("graph", "hubs", "--graph", tmp_path / "bad.json", status=2).err
    assert "bad.json" in error and "hunter2" not in error


def test_an_agent_reaches_only_a_projects_own_graph(graph, tmp_path):
    project, agent = tmp_path.resolve() / "project", graph.for_agent()
    for folder in (".git", "src", "graphify-out", "vendor/.git"):
        (project / folder).mkdir(parents=True)
    (private := tmp_path / "private.json").write_text(json.dumps(CODE))
    (file := project / "graphify-out" / "graph.json").symlink_to(private)
    for place in (private, project, "\0"):
        with pytest.raises(NotFound):
            agent.of_project(place)
    private.replace(file)
    assert project_graph(project / "src") == file
    assert project_graph(project / "vendor") is None
    assert agent.of_project(project / "src").hubs().nodes


@needs_graphify
def test_graphify_reads_the_export(exported):
    def ask(*words):
        return graphify(*words, "--graph", str(exported), folder=exported.parent)

    check = "import json, sys; from graphify.validate import assert_valid; assert_valid(json.load(sys.stdin))"
    python = shutil.which("python", path=Path(GRAPHIFY).resolve().parent) or "python"
    subprocess.run([python, "-c", check], input=exported.read_bytes(), check=True)
    assert "Rush orders" in ask("query", "cracked plates")
    assert "applies_to" in ask("path", "Glaze firing", "Kiln")
    assert "supersedes" in ask("path", "Kiln", "Old firing")
    assert "Cracked plates" in ask("explain", "Acme")


@needs_graphify
def test_a_graph_that_graphify_made_is_read(quoth, tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "shop.py").write_text(
        'def pay():\n    """Charge the card of the customer."""\n\n\ndef checkout():\n    pay()\n'
    )
    graphify("update", ".", folder=project)
    file = project_graph(project)
    assert "checkout() --calls--> pay()" in quoth("graph", "path", "pay", "checkout", "--graph", file).out
    assert "pay()" in quoth("graph", "query", "charging a card", "--graph", file).out
    assert (
        quoth.json("graph", "explain", "pay", "--graph", file)["nodes"][0]["summary"]
        == "Charge the card of the customer."
    )
