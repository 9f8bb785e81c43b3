"""Where graphify leaves a project's graph."""

import os
from contextlib import suppress
from pathlib import Path

PROJECT_GRAPH = Path("graphify-out", "graph.json")


def project_graph(folder: str | os.PathLike[str]) -> Path | None:
    """The graph file in this folder, or above it in the same repository. A symbolic link to one does not count."""
    with suppress(OSError, ValueError, RuntimeError):
        start = Path(folder).expanduser().resolve()
        upwards = [start, *start.parents]
        root = next((number for number, each in enumerate(upwards) if (each / ".git").exists()), 0)
        for each in upwards[: root + 1]:
            if (file := each / PROJECT_GRAPH).is_file() and file.resolve() == file:
                return file
    return None
