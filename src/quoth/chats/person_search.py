"""Answer "what do I know about Ana" with her page, her own words, and what others said of her."""

import re
from collections.abc import Callable
from dataclasses import replace

from quoth.core.errors import Ambiguous, NotFound
from quoth.core.hits import Hit, Hits
from quoth.store.scope import SpaceScope

_ASKS = re.compile(
    r"(?i)\W*(?:what (?:do (?:i|we|you) (?:know|remember)|is known) about|(?:tell me |everything |all ){1,2}about"
    r"|who(?: is|['’]s)|was wei(?:ß|ss)t? (?:ich|du) über|wer ist|qué s(?:é|abes) (?:de|sobre)|quién es"
    r"|que sais-(?:je|tu) (?:de|sur)|qui est) (?P<name>[^?\"“”]{1,80}?)[\s?.!]*"
)
_MENTIONS_READ = 50


def about_person(scope: SpaceScope, query: str, limit: int, search: Callable[[str, int], Hits]) -> Hits:
    """Search for a query. If it asks about someone whom the space knows, the hits are theirs and carry their page."""
    if limit < 1 or not (asked := _ASKS.fullmatch(query)):
        return search(query, limit)
    from quoth.chats.person_page import person_page

    try:
        page = person_page(scope.store, scope.space_id, asked["name"], scope.settings.zone)
    except NotFound:
        return search(query, limit)
    except Ambiguous as several:
        hits = search(query, limit)
        hits.notices.append(str(several).partition(" See `quoth")[0])
        return hits
    named = search(f'"{asked["name"]}"', _MENTIONS_READ)
    mentions = [hit for hit in named if _speaks_of(hit) and hit.ref not in {each.ref for each in page.quotes}]
    best = sorted(page.quotes, key=lambda hit: -hit.score)[: limit - min(len(mentions), limit // 3)]
    found = [*(hit for hit in page.quotes if hit in best), *mentions][:limit]
    hits = Hits(replace(hit, score=float(len(found) - at), explanation=None) for at, hit in enumerate(found))
    hits.person, hits.has_more = page, len(page.quotes) + len(mentions) > limit
    return hits


def _speaks_of(hit: Hit) -> bool:
    from quoth.text.cues import is_spoken_of

    return any(is_spoken_of(hit.text, *mark) for mark in hit.marks)
