"""What a rebuild replaces."""

from quoth.intake.survey import Survey
from quoth.store import Store


def brought_by(store: Store, survey: Survey) -> dict[tuple[int, int], set[int]]:
    """The messages that earlier imports of this export stored, by space and conversation.

    Of a file with other content at the same place, only those count that this one holds too.
    """
    held = {id for incoming in survey.chats for voice in incoming.voices.values() for id in voice.stored_ids}
    brought: dict[tuple[int, int], set[int]] = {}
    for space_id in {store.spaces.find(incoming.space) for incoming in survey.chats}:
        earlier = store.imports.of_export(space_id, survey.summary.hash, survey.summary.file)
        for import_id, same_content in earlier.items():
            for conversation_id in store.imports.conversations(import_id):
                ids = store.imports.brought(import_id, conversation_id)
                if ids := ids if same_content else [id for id in ids if id in held]:
                    brought.setdefault((space_id, conversation_id), set()).update(ids)
    return brought
