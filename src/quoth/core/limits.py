"""The sizes past which input is refused. docs/limits.md states them, and a test keeps the two in step."""

from quoth.core.errors import InvalidInput

MESSAGE_CHARACTERS = 10_000_000
# What a reader holds at once: a line, or one value of a JSON document, such as a whole ChatGPT conversation.
RECORD_CHARACTERS = 100_000_000
RECORD_LINES = 1_000_000
QUERY_CHARACTERS = 4000
# PostgreSQL indexes keys of up to 2,700 bytes. An export holds ids that Quoth has lengthened, so a file gets more.
ID_BYTES = 1000
FILE_ID_BYTES = 2000
META_DEPTH = 64

ZIP_DEPTH = 3
ZIP_MEMBERS = 500_000
ZIP_LISTING_BYTES = 100 * 10**6
ZIP_FOLDER_DEPTH = 100
UNPACKED_BYTES = 100 * 10**9
# Conversations pack to a fifth or a twentieth of their size. Only a large file is held to the ratio.
UNPACKED_RATIO = 200
UNPACKED_FREELY_BYTES = 10**9
# Reading costs by lines and values, and real text packs to no less than a byte for several of them.
PARTS_PER_PACKED_BYTE = 20
SPARE_PARTS = 2_000_000

# The markup of a Word document, or the content of a PDF's pages, unpacked.
DOCUMENT_BYTES = 50 * 10**6
PDF_PAGE_BYTES = 5 * 10**6
PDF_FREE_BYTES = 2 * 10**6
PDF_PAGES = 5000


def check_query(query: str) -> None:
    if len(query) > QUERY_CHARACTERS:
        raise InvalidInput(
            f"The query has {len(query):,} characters, and the limit is {QUERY_CHARACTERS:,}. Search for its key words."
        )


def unpacking_room(packed_size: int) -> int:
    """How many bytes a compressed file of this size may unpack to."""
    return min(UNPACKED_BYTES, max(UNPACKED_FREELY_BYTES, packed_size * UNPACKED_RATIO))


def is_too_deep(value: object) -> bool:
    """Of JSON values. What is stored has to come back through code that recurses."""
    level = [value]
    for _ in range(META_DEPTH + 1):
        containers = (
            each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)
        )
        if not (level := [item for container in containers for item in container]):
            return False
    return True
