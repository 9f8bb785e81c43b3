"""docs/limits.md states the values that the code has."""

import re
from pathlib import Path

from quoth.core import limits
from quoth.core.settings import Settings
from quoth.hooks.events import MOST_BYTES
from quoth.mcp import stdio
from quoth.notes.graph.graphify import MAX_FILE_SIZE
from quoth.notes.vault import frontmatter
from quoth.notes.vault.files import MAX_NOTE_SIZE
from quoth.sources.email import mbox
from quoth.sources.telegram import elements
from quoth.web.guard import MAX_BODY_SIZE
from quoth.web.uploads.receiver import MAX_FILES

PAGE = Path(__file__).parents[2] / "docs" / "limits.md"
UNITS = {"": 1, " MB": 10**6, " GB": 10**9, " MiB": 1 << 20}


def test_the_page_states_each_limit_as_the_code_has_it():
    tables = PAGE.read_text("utf-8")
    stated = {
        what: [
            int(figure.replace(",", "")) * UNITS[unit] for figure, unit in re.findall(r"(\d[\d,]*)( [MG]i?B)?", cell)
        ]
        for what, cell in re.findall(r"^\| (.+?) \| (\d.*?) \|", tables, re.MULTILINE)
    }
    assert stated == {
        "A file, or a member of a zip": [Settings().max_file_size],
        "A zip, unpacked": [limits.UNPACKED_BYTES, limits.UNPACKED_FREELY_BYTES, limits.UNPACKED_RATIO],
        "Lines and values in a packed export": [limits.PARTS_PER_PACKED_BYTE, limits.SPARE_PARTS],
        "A zip's files and folders": [limits.ZIP_MEMBERS, limits.ZIP_LISTING_BYTES],
        "Zips in zips": [limits.ZIP_DEPTH],
        "Folders in a zip": [limits.ZIP_FOLDER_DEPTH],
        "A Word document's markup, or a PDF's pages, unpacked": [limits.DOCUMENT_BYTES],
        "A PDF": [limits.PDF_PAGES, limits.PDF_PAGE_BYTES],
        "A line, or one value of a JSON document": [limits.RECORD_CHARACTERS],
        "One message of a text export": [limits.RECORD_CHARACTERS, limits.RECORD_LINES],
        "A mail, with its attachments": [mbox._LARGEST_MAIL],
        "A message, with its metadata": [limits.MESSAGE_CHARACTERS],
        "An id in `record`": [limits.ID_BYTES],
        "An id in a file, or the name of a sender without one": [limits.FILE_ID_BYTES],
        "A message's metadata": [limits.META_DEPTH],
        "A query": [limits.QUERY_CHARACTERS],
        "A request to the API, the site or MCP over HTTP": [MAX_BODY_SIZE],
        "JSON in a request to the API": [limits.META_DEPTH],
        "An upload to the site": [Settings().max_upload_size, MAX_FILES],
        "A request on MCP's standard input": [stdio.MAX_LINE_BYTES],
        "An event on a hook's standard input": [MOST_BYTES],
        "A note": [MAX_NOTE_SIZE],
        "A note's YAML": [frontmatter.MAX_LENGTH, frontmatter._MAX_DEPTH],
        "A `graph.json` to read": [MAX_FILE_SIZE],
        "Telegram's HTML": [elements._DEEPEST],
    }
