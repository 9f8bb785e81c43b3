"""Folders of notes for the tests of the graph."""

import json


class Notes:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def write(self, name, body="", **properties):
        """A note at `name`, which is its path without the ending."""
        header = "".join(f"{key}: {json.dumps(value)}\n" for key, value in properties.items())
        file = self.folder / f"{name}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"---\n{header}---\n{body}" if header else body, encoding="utf-8")
        return file

    def pottery(self):
        self.write("Kiln", "It stands in the shed.", summary="The electric kiln", type="[[Entity]]", tags=["tool/kiln"])
        self.write("Acme", summary="A restaurant chain", type="[[Entity]]", tags=["client/acme"], aliases=["Acme Ltd"])
        self.write(
            "Glaze firing",
            "Load the shelves evenly. Ask [[Ana]] first.",
            summary="Fire stoneware to cone 6",
            type="[[Playbook]]",
            tags=["scope/global", "domain/glaze"],
            applies_to=["[[Kiln]]"],
            supersedes=["[[Old firing]]"],
        )
        self.write("Old firing", "Hold for an hour.", summary="Fire stoneware to cone 10", type="[[Playbook]]")
        self.write(
            "Cracked plates",
            "We opened the door early. See [[Not written yet]].",
            summary="Fast cooling cracks plates",
            type="[[Lesson]]",
            tags=["scope/global", "client/acme"],
            applies_to=["[[Kiln]]", "[[Acme]]"],
            conflicts_with=["[[Rush orders]]"],
        )
        self.write("Rush orders", summary="Unload hot when a deadline is near", tags=["client/bolt"])
        self.write("people/Ana", "# Ana\n\nShe runs the studio and the [[Kiln]].")
        self.write("Island", "Nothing links here.")
        self.write("Templates/Firing template", "stoneware [[Kiln]] [[Island]] [[Acme]] [[Ana]]", tags=["client/acme"])
        return self


def names(answer):
    return [node.name for node in answer.nodes]


def edges(answer):
    return {(edge.source, edge.relation, edge.target) for edge in answer.edges}


def links(graph):
    return {(link["source"], kind, link["target"]) for link in graph.export()["links"] for kind in link["relations"]}
