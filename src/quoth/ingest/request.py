"""What an import was asked to do."""

import json
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import cast

from quoth.core.settings import Settings
from quoth.core.version import __version__
from quoth.sources.base import DateOrder, ReadOptions, Source


@dataclass(frozen=True, kw_only=True)
class ImportRequest:
    paths: tuple[Path, ...]
    settings: Settings
    # Overrides the space that a native record names.
    space: str | None = None
    source: str | None = None
    date: datetime | None = None
    project: str | None = None
    limit: int | None = None
    dry_run: bool = False
    rebuild: bool = False
    # Store what was forgotten again, and drop its markers. Never for an agent to set.
    include_forgotten: bool = False
    # Read even the files that are unchanged, because the human has something new to say of them.
    reread: bool = False
    # The paths stand for a folder's content, so none of them takes a conversation out of the trash.
    is_bulk: bool = False
    # Store the files that were written last first, so that an import which is stopped has the recent ones.
    newest_first: bool = False
    # Leave the files in folders unopened that were last written before this Unix time.
    changed_since: float | None = None
    filed_by: str = "import"
    # A large import may start a second process. Only the command line sets it: in another program, `sys.executable`
    # need not be a Python.
    may_use_worker: bool = False

    @cached_property
    def read_options(self) -> ReadOptions:
        settings = self.settings
        order = cast(DateOrder | None, settings.date_order)
        return ReadOptions(settings.zone, order, self.date, settings.tool_output, settings.include_subagents)

    def signature(self, source: Source) -> str:
        """Everything besides a file's bytes that decides what importing it stores."""
        options = self.read_options
        reading = [str(options.timezone), options.date_order, str(self.date), options.tool_output]
        origin = [self.space, self.settings.space, self.project]
        return json.dumps([__version__, source.name, source.version, *reading, options.include_subagents, *origin])
