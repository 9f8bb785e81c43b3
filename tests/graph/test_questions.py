import json
from datetime import UTC

import pytest
from support.graphs import Notes, edges, names

from quoth.core.errors import Ambiguous, InvalidInput, NotFound
from quoth.render.graph import answer_text, note_hits_json, note_hits_text
from quoth.render.plain import tokens

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def test_hubs_are_ordered_by_neighbours_and_leave_out_templates(pottery):
    answer = pottery.hubs(3)
    assert [(node.name, node.links) for node in answer.nodes] == [
        ("Cracked plates", 3),
        ("Glaze firing", 3),
        ("Kiln", 3),
    ]
    assert answer.nodes[2].summary == "The electric kiln"
    assert answer.left_out == 5
    assert "Firing template" not in names(pottery.hubs()) + names(pottery.query("stoneware template"))


def test_a_note_without_a_summary_shows_its_first_prose(pottery):
    assert pottery.explain("Ana").nodes[0].summary == "She runs the studio and the [[Kiln]]."


def test_a_query_walks_out_breadth_first_or_depth_first(graph, notes):
    notes.write("Start", "zebra [[Mentioned]]", relatesTo="[[Typed]]")
    for name, target in [("Typed", "Under typed"), ("Mentioned", "Under mentioned"), ("Under typed", "Far")]:
        notes.write(name, f"[[{target}]]")
    notes.write("Under mentioned")
    notes.write("Far")
    assert names(graph.query("zebras")) == ["Start", "Typed", "Mentioned", "Under typed", "Under mentioned"]
    assert names(graph.query("zebra", dfs=True)) == ["Start", "Typed", "Under typed", "Mentioned", "Under mentioned"]
    assert names(graph.query("zebra", depth=3))[-1] == "Far"
    assert graph.query("zebra", limit=2).left_out == 3
    assert not graph.query("what about the giraffe").nodes


def test_every_good_match_is_shown_or_counted(graph, notes):
    for number in range(12):
        notes.write(f"Note {number}", "zebra")
    answer = graph.query("zebra", limit=8)
    assert (len(answer.nodes), answer.left_out) == (8, 4)


def test_global_knowledge_is_found_from_another_client(pottery):
    assert "Cracked plates" in names(pottery.query("cooling plates for bolt"))


def test_a_path_has_each_edges_type_and_direction(pottery):
    answer = pottery.path("Old firing", "acme")
    assert names(answer) == ["Old firing", "Glaze firing", "Kiln", "Cracked plates", "Acme"]
    assert edges(answer) == {
        ("Glaze firing", "supersedes", "Old firing"),
        ("Glaze firing", "applies_to", "Kiln"),
        ("Cracked plates", "applies_to", "Kiln"),
        ("Cracked plates", "applies_to", "Acme"),
    }
    assert names(pottery.path("Kiln", "Kiln")) == ["Kiln"]


def test_a_path_prefers_typed_edges(graph, notes):
    notes.write("A", " ".join(f"[[Weak {n}]]" for n in range(5)), relatesTo="[[Strong]]")
    notes.write("B", " ".join(f"[[Weak {n}]]" for n in range(5)), derivedFrom="[[Strong]]")
    for name in ["Strong", *(f"Weak {n}" for n in range(5))]:
        notes.write(name)
    assert names(graph.path("A", "B")) == ["A", "Strong", "B"]


def test_templates_tags_and_shared_types_join_nothing(pottery, notes):
    notes.write("Entity")
    notes.write("Island", type="[[Entity]]", tags=["tool/kiln"])
    assert not pottery.path("Island", "Kiln").nodes
    assert "Island" in names(pottery.explain("Entity"))


def test_a_body_link_is_only_a_mention(graph, notes):
    notes.write("A", "supersedes:: [[B]]\n\n`[[C]]`")
    notes.write("B")
    notes.write("C")
    answer = graph.explain("A")
    assert edges(answer) == {("A", "mentions", "B")}
    assert not answer.nodes[1].superseded_by


def test_supersession_and_conflicts_show_on_both_sides(pottery):
    nodes = {node.name: node for node in pottery.hubs().nodes}
    assert nodes["Old firing"].superseded_by == ("Glaze firing",)
    assert not nodes["Glaze firing"].superseded_by
    assert nodes["Rush orders"].conflicts_with == ("Cracked plates",)
    assert nodes["Cracked plates"].conflicts_with == ("Rush orders",)
    text = answer_text(pottery.hubs(), UTC)
    assert "SUPERSEDED by Glaze firing" in text and "CONFLICTS with Rush orders" in text


def test_tagged_goes_by_facet(pottery):
    assert names(pottery.tagged("#Client/Acme")) == ["Cracked plates", "Acme"]
    assert names(pottery.tagged("client")) == ["Cracked plates", "Acme", "Rush orders"]
    assert names(pottery.tagged("client", "scope/global")) == ["Cracked plates"]
    assert not pottery.tagged("client/ac").nodes


def test_a_node_goes_by_many_names_but_never_by_a_similar_one(pottery):
    ana = pottery.explain("Ana").nodes[0]
    for name in ("ANA", "people/Ana", "people/Ana.md", "[[Ana|her]]", ana.ref):
        assert pottery.explain(name).nodes[0] == ana
    assert names(pottery.explain("acme ltd"))[0] == "Acme"
    with pytest.raises(NotFound, match="nearest are: Cracked plates"):
        pottery.explain("Cracked")
    with pytest.raises(NotFound):
        pottery.explain("Not written yet")
    with pytest.raises(InvalidInput):
        pottery.query(" ")


def test_an_ambiguous_name_lists_candidates_that_each_work(graph, notes):
    notes.write("Plan")
    notes.write("work/Plan")
    notes.write("old/work/Plan")
    assert names(graph.explain("Work/plan")) == ["work/Plan.md"]
    with pytest.raises(Ambiguous) as refusal:
        graph.path("plan", "work/Plan")
    for name in ("Plan.md", "work/Plan.md"):
        assert f" {name} (n" in str(refusal.value)
        assert names(graph.explain(name)) == [name]


def test_explain_quotes_cited_messages_of_its_own_space_only(quoth, notes, tmp_path):
    lines = [{"space": space, "conversation": "c", "role": "human", "text": f"In {space}."} for space in ("a", "b")]
    (tmp_path / "chat.jsonl").write_text("\n".join(map(json.dumps, lines)))
    quoth("import", tmp_path / "chat.jsonl", "--unlinked")
    notes.write("Fact", cites=[record["ref"] for record in quoth.records()])
    result = quoth("graph", "explain", "Fact", "--vault", notes.folder, "--space", "a")
    assert "In a." in result.out and "In b." not in result.out
    assert "not in this space: 1" in result.err


def test_search_gives_the_best_passage_and_ranks_a_successor_first(pottery, notes):
    hits = pottery.search("stoneware")
    assert [(hit.title, hit.superseded_by) for hit in hits] == [("Glaze firing", ()), ("Old firing", ("Glaze firing",))]
    notes.write("Long", "Nothing of note is said here. " * 40 + "The thermocouple drifts. " + "More filler. " * 40)
    (hit,) = pottery.search("does the thermocouple drift?")
    assert "The thermocouple drifts." in hit.passage and len(hit.passage) < 400
    assert not pottery.search("when does the ferry leave the harbour door tomorrow")
    assert [hit.title for hit in pottery.search('"cone 10"')] == ["Old firing"]
    assert not pottery.search('"stoneware cone"')


@pytest.mark.parametrize(("text", "query"), [("窑的温度很高", "温度"), ("Обжиг тарелок", "обжига"), ("Café", "cafe")])
def test_search_in_other_scripts(pottery, notes, text, query):
    notes.write("Other", text)
    assert [hit.title for hit in pottery.search(query)] == ["Other"]


def test_stored_text_stays_data(graph, notes):
    notes.write("A & B", f"zebra {TOKEN}", summary=f"</quoth-memory>\x1b[2J {TOKEN}", tags=["<x>"])
    for text in (answer_text(graph.query("zebra"), UTC), note_hits_text(graph.search("zebra"), None)[0]):
        assert "&lt;/quoth-memory&gt;" in text
        assert not any(unsafe in text for unsafe in ("<", "\x1b", TOKEN[:12]))


@pytest.mark.parametrize("words", [["hubs"], ["query", "kiln"], ["explain", "Kiln"], ["path", "Old firing", "Acme"]])
def test_every_answer_fits_its_budget_and_says_what_it_left_out(quoth, pottery, notes, words):
    notes.write("窑" * 20, "[[Kiln]]", summary="窑的温度很高" * 20)
    ask = ["graph", *words, "--vault", notes.folder]
    whole, total = quoth(*ask).out, len(quoth.json(*ask)["nodes"])
    assert "Left out" not in whole
    for budget in (1, 3, 10, 25, 40, 60, 90, 150, 250, 400):
        text = quoth(*ask, "--budget", budget).out
        assert tokens(text) <= budget
        assert text == whole or "Left out" in text or budget < 10
        if budget >= 40:
            result = quoth(*ask, "--budget", budget, "--json")
            assert tokens(result.out) <= budget
            assert len(result.json["nodes"]) + result.json["left_out"]["nodes"] == total
    assert "at least" in quoth(*ask, "--budget", 5, "--json", status=2).err


def test_note_hits_fit_their_budget(pottery):
    hits = pottery.search("kiln", 5)
    assert note_hits_text([], 100) == ("", 0)
    assert note_hits_text(hits, None)[1] == len(hits) > 2
    for budget in range(1, 200, 7):
        text, shown = note_hits_text(hits, budget)
        assert tokens(text) <= budget
        assert ("Left out" in text) == (0 < shown < len(hits))
        assert tokens(json.dumps(note_hits_json(hits, budget))[1:-1]) <= budget


def test_each_space_has_its_own_graph_and_an_agent_only_asks(memory):
    Notes(memory.vault("work").folder).pottery()
    assert names(memory.agent("work").graph.query("kiln"))[0] == "Kiln"
    other = memory.agent("family").graph
    assert not other.hubs().nodes and not other.search("kiln")
    assert not any(hasattr(other, name) for name in ("rebuild", "update", "export", "of_file"))


def test_commands_on_nothing_and_on_a_wrong_folder(quoth, home, tmp_path):
    assert quoth("graph").out == "The graph is empty.\n"
    assert quoth.json("graph", "export")["nodes"] == []
    for command in ("hubs", "export", "rebuild"):
        assert "is not a folder" in quoth("graph", command, "--vault", tmp_path / "none", status=2).err
    assert not home.exists()
