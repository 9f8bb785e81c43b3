"""Which file a link leads to, by Obsidian's rules."""

import posixpath
import re
from collections.abc import Iterable

from quoth.notes.vault.markdown import fold_name

_ATTACHMENT = re.compile(
    r"\.(?:3gp|avif|base|bmp|canvas|csv|docx|epub|excalidraw|flac|gif|heic|jpe?g|m4a|mkv|mov|mp[34]|og[gv]|opus|pdf|png"
    r"|pptx|svg|tiff?|txt|wav|web[mp]|xlsx|zip)$",
    re.IGNORECASE,
)


def name_key(path_or_target: str) -> str:
    """A link can only resolve to a file with the same key, so a new or removed file affects just those links."""
    return fold_name(path_or_target.rpartition("/")[2]).removesuffix(".md")


def is_note(path: str) -> bool:
    return path[-3:].lower() == ".md"


def is_canvas(path: str) -> bool:
    return path.lower().endswith(".canvas")


def is_editable(path: str) -> bool:
    """Whether it is of a kind that Quoth may change."""
    return is_note(path) or is_canvas(path)


def names_attachment(target: str) -> bool:
    """Whether an unresolved link looks like a missing image or document rather than a note not yet written."""
    return bool(_ATTACHMENT.search(target))


class Resolver:
    """Built from the paths of notes and attachments. Aliases resolve nothing."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._named: dict[str, list[str]] = {}
        for path in paths:
            self._named.setdefault(name_key(path), []).append(path)

    def after(self, added: Iterable[str], removed: Iterable[str]) -> "Resolver":
        """How links would resolve once these files have come and gone."""
        changed = Resolver(())
        named = changed._named = dict(self._named)
        for path in removed:
            named[name_key(path)] = [each for each in named.get(name_key(path), ()) if each != path]
        for path in added:
            named[name_key(path)] = [*named.get(name_key(path), ()), path]
        return changed

    def resolve(self, target: str, source: str = "") -> str | None:
        """The path that a link in the note at `source` leads to, if any."""
        if not target:
            return source or None
        found = self.candidates(target, source)
        return found[0] if found else None

    def candidates(self, target: str, source: str = "") -> list[str]:
        """Every file that the target can mean, Obsidian's choice first."""
        named = self._named.get(name_key(target))
        if not named:
            return []
        folder, anchored = source.rpartition("/")[0], target.startswith(("./", "../", "/"))
        if anchored:
            target = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
        wanted = fold_name(target)
        # A file with no extension is never a target.
        forms = (wanted, f"{wanted}.md") if "." in wanted.rpartition("/")[2] else (f"{wanted}.md",)
        endings = () if anchored else tuple(f"/{form}" for form in forms)
        found = [path for path in named if fold_name(path) in forms or fold_name(path).endswith(endings)]
        if len(found) > 1:
            beside = [fold_name(folder) + ending for ending in endings]
            found.sort(
                key=lambda p: (fold_name(p) not in forms, fold_name(p) not in beside, len(p), target not in p, p)
            )
        return found
