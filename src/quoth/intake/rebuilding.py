"""What a rebuild replaces."""

from quoth.intake.survey import Survey
from quoth.store import Store


def brought_by(store: Store, survey: Survey) -> dict[tuple[int, int], set[int]]:
    """The messages that earlier imports of this export stored, by space and conversation.

    A file with other content at the same place counts only in the conversations that this one continues.
    """
    continued = {incoming.conversation_id for incoming in survey.chats}
    brought: dict[tuple[int, int], set[int]] = {}
    for space_id in {store.spaces.find(incoming.space) for incoming in survey.chats}:
        earlier = store.imports.of_export(space_id, survey.summary.hash, survey.summary.file)
        for import_id, same_content in earlier.items():
            for conversation_id in store.imports.conversations(import_id):
                if same_content or conversation_id in continued:
                    ids = brought.setdefault((space_id, conversation_id), set())
                    ids.update(store.imports.brought(import_id, conversation_id))
    return brought
