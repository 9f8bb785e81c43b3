"""A Telegram bot that remembers each of its groups, and answers when it is mentioned or replied to.

    pip install openai python-telegram-bot  # Where Quoth is installed.
    TELEGRAM_TOKEN=… OPENAI_API_KEY=… MODEL=… python telegram_bot.py

Make it an admin of the group, or Telegram keeps most messages from it. OPENAI_BASE_URL names another model server.
"""

import asyncio
import base64
import logging
import os
import re
import textwrap
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from openai import AsyncOpenAI, OpenAIError
from telegram import Chat, ChatMember, ChatMemberUpdated, Message, Update
from telegram.constants import FileSizeLimit, MessageLimit
from telegram.error import TelegramError
from telegram.ext import Application, ContextTypes, TypeHandler

from quoth import AgentMemory, Async, Attachment, Memory, Quoted, Recorded

INSTRUCTIONS = """You are {name}, a member of a Telegram group. Answer the last turn of the history, briefly and in \
plain text. Say who said what and when, and say so if the memory does not tell. You see no file's contents, except for \
a picture that comes with this request. You cannot erase anything: whoever wants that must send /forgetme."""
FORGOTTEN = """I have erased your messages, quotes of them, my answers to you and my note on you. What others wrote or \
forwarded stays. Each group has its own memory, so ask in the others too. What you write from now on is remembered."""
FORGET_ME = re.compile(r"/forgetme(\s.*)?|\W*(please\W+)?forget (about )?me(\W+please)?\W*", re.I | re.S)
PICTURES = ("image/jpeg", "image/png", "image/webp")
# Telegram leaves chat_member out unless it is asked for.
UPDATES = [Update.MESSAGE, Update.EDITED_MESSAGE, Update.CHAT_MEMBER]
log = logging.getLogger("telegram_bot")


@dataclass
class Group:
    """One group's memory: a space with one conversation, both named by the id that the group had first."""

    agent: Async[AgentMemory]
    id: str

    async def record(self, message: Message, files: list[Attachment]) -> Recorded:
        replied, quoted = replied_to(message), None
        if replied:  # Quoth keeps this copy only if it lacks the original, as from before the bot joined.
            quoted = Quoted(text=text_of(replied), attachments=tuple(await self.files(replied)), **author_of(replied))
        recorded: Recorded = await self.agent.record(
            self.id,
            text_of(message),
            id=id_of(message),
            time=message.date,
            edited=message.edit_date or False,
            reply_to=replied and id_of(replied),
            quoted=quoted,
            thread=f"{message.chat_id}:{message.message_thread_id}" if message.is_topic_message else None,
            attachments=files,
            title=message.chat.title,
            meta={"forwarded_from": origin_of(message)} if message.forward_origin else None,
            **author_of(message),
        )
        return recorded

    async def files(self, message: Message) -> list[Attachment]:
        """What Telegram declares of the message's file. Nothing is downloaded."""
        if not (file := file_of(message)):
            return []
        name = getattr(file, "file_name", None) or ("Photo" if message.photo else type(file).__name__)
        kind = "image/jpeg" if message.photo else getattr(file, "mime_type", None)
        size = getattr(file, "file_size", None)
        return [await self.agent.check_attachment(name, kind, size, limit=FileSizeLimit.FILESIZE_DOWNLOAD)]

    async def follow_service_message(self, message: Message) -> None:
        for user in message.new_chat_members:
            if not user.is_bot:
                await self.agent.members.join(self.id, user.id, name=user.full_name, time=message.date)
        if message.left_chat_member and not message.left_chat_member.is_bot:
            await self.agent.members.leave(self.id, message.left_chat_member.id, time=message.date)

    async def follow_member(self, change: ChatMemberUpdated) -> None:
        member, user = change.new_chat_member, change.new_chat_member.user
        # A restricted user may be in the group or not.
        if member.status in (ChatMember.LEFT, ChatMember.BANNED) or not getattr(member, "is_member", True):
            await self.agent.members.leave(self.id, user.id, time=change.date)
        elif not user.is_bot:
            role = "admin" if member.status in (ChatMember.OWNER, ChatMember.ADMINISTRATOR) else ""
            await self.agent.members.join(self.id, user.id, name=user.full_name, role=role, time=change.date)

    async def forget(self, message: Message) -> str:
        member = author_of(message)["author_id"]
        if member == message.chat_id:
            return "All anonymous admins look the same to me. Ask again under your own name."
        await self.agent.members.leave(self.id, member, time=message.edit_date or message.date)
        await self.agent.members.delete_note(member)
        await self.agent.retract(author_id=member)  # Last, since it erases the request too.
        return FORGOTTEN


class GroupBot:
    def __init__(self, memory: Memory, client: AsyncOpenAI, model: str) -> None:
        self.memory, self.client, self.model = Async(memory), client, model
        # A group gets a new id when it becomes a supergroup. Aliases, in a space of their own, lead to the first.
        self.chat_ids = self.memory.agent("telegram-ids").members
        # Each group's updates are handled in order, and no group waits for another's answer.
        self.locks: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def on_update(self, update: Update, context: ContextTypes.DEFAULT_TYPE) -> None:
        chat, message = update.effective_chat, update.message or update.edited_message
        if not chat or chat.type not in (Chat.GROUP, Chat.SUPERGROUP):
            return
        async with self.locks[chat.id]:
            if message and (message.migrate_to_chat_id or message.migrate_from_chat_id):
                await self.chat_ids.alias(
                    message.migrate_to_chat_id or chat.id, message.migrate_from_chat_id or chat.id
                )
            id = await self.chat_ids.resolve(chat.id)
            group = Group(self.memory.agent(id, name="telegram"), id)
            if update.chat_member:
                await group.follow_member(update.chat_member)
            elif message:
                await group.follow_service_message(message)
                await self.on_message(group, message, is_edit=update.message is None)

    async def on_message(self, group: Group, message: Message, is_edit: bool) -> None:
        words, files, picture = words_to_bot(message), await group.files(message), None
        if words is not None and not is_edit and files and files[0].usable and files[0].type in PICTURES:
            content = await download(message)
            files = [await group.agent.check_download(files[0], content)]
            if content and files[0].usable:
                picture = f"data:{files[0].type};base64,{base64.b64encode(content).decode()}"
        recorded = await group.record(message, files)
        # Telegram may deliver an update again. Then nothing is `added`, and an erased turn has no `ref`.
        if words is None or not recorded.ref:
            return
        if FORGET_ME.fullmatch(words):
            await reply(message, await group.forget(message))
        elif recorded.added and not is_edit:
            await self.answer(group, message, words, picture)

    async def answer(self, group: Group, message: Message, question: str, picture: str | None) -> None:
        # The question is the context's last turn, so all that members wrote reaches the model escaped and masked.
        content = await group.agent.context(group.id, question, caller=author_of(message)["author_id"], budget=4000)
        if picture:
            content = [{"type": "text", "text": content}, {"type": "image_url", "image_url": {"url": picture}}]
        instructions = INSTRUCTIONS.format(name=message.get_bot().name)
        try:
            completion = await self.client.chat.completions.create(
                model=self.model,
                messages=[{"role": "system", "content": instructions}, {"role": "user", "content": content}],
            )
            text = (completion.choices[0].message.content or "").strip()
        except OpenAIError as error:
            log.error("The model failed: %s", error)
            text = ""
        if not text:
            await reply(message, "I got no answer from my model. Please ask again.")
        for part in textwrap.wrap(text, MessageLimit.MAX_TEXT_LENGTH, expand_tabs=False, replace_whitespace=False):
            sent = await reply(message, part)
            # Its own id lets members reply to it, and `reply_to` lets it be erased with the question.
            turn = {"id": id_of(sent), "reply_to": id_of(message), "time": sent.date, **author_of(sent)}
            await group.agent.record(group.id, part, role="assistant", **turn)


def id_of(message: Message) -> str:
    return f"{message.chat_id}:{message.id}"  # A supergroup numbers its messages from 1 again.


def text_of(message: Message) -> str:
    return message.text or message.caption or ""


def file_of(message: Message) -> Any:
    return message.photo[-1] if message.photo else message.effective_attachment


def author_of(message: Message) -> dict[str, Any]:
    """For an anonymous admin or a channel, `from_user` is a placeholder and `sender_chat` is the author."""
    if chat := message.sender_chat:
        return {"author_id": chat.id, "author_name": chat.title}
    user = message.from_user
    return {"author_id": user and user.id, "author_name": user and user.full_name}


def origin_of(message: Message) -> str:
    """Who first wrote a forwarded message: a user, a hidden user, a group or a channel."""
    origin: Any = message.forward_origin
    if origin.type in (origin.USER, origin.HIDDEN_USER):
        return str(origin.sender_user.full_name if origin.type == origin.USER else origin.sender_user_name)
    return str((origin.chat if origin.type == origin.CHANNEL else origin.sender_chat).title)


def replied_to(message: Message) -> Message | None:
    """In a forum, a message that answers nothing comes as a reply to the start of its topic."""
    replied = message.reply_to_message
    return None if replied and replied.forum_topic_created else replied


def words_to_bot(message: Message) -> str | None:
    """The text without the bot's name, or None if it is not meant for the bot. Forwarded words never are."""
    bot, replied = message.get_bot(), replied_to(message)
    words, mentions = re.subn(rf"{bot.name}\b", "", text_of(message), flags=re.IGNORECASE)
    is_reply = replied and author_of(replied)["author_id"] == bot.id
    is_command = words.startswith("/") and FORGET_ME.fullmatch(words)
    return words.strip() if (mentions or is_reply or is_command) and not message.forward_origin else None


async def download(message: Message) -> bytearray | None:
    try:
        file = await message.get_bot().get_file(file_of(message))
        return await file.download_as_bytearray()
    except TelegramError as error:
        log.warning("A download failed: %s", error)
        return None


async def reply(message: Message, text: str) -> Message:
    # With no parse_mode, text stays text. A preview would fetch any link that a member talked the model into.
    return await message.reply_text(text, disable_web_page_preview=True, allow_sending_without_reply=True)


def application(bot: GroupBot, token: str, server: str) -> Application[Any, Any, Any, Any, Any, Any]:
    builder = Application.builder().token(token).base_url(f"{server}/bot").base_file_url(f"{server}/file/bot")
    app = builder.concurrent_updates(True).build()
    app.add_handler(TypeHandler(Update, bot.on_update))
    return app


def main() -> None:
    logging.basicConfig(level=logging.WARNING)  # At INFO, httpx logs each address, which holds the token.
    token, server = os.environ["TELEGRAM_TOKEN"], os.environ.get("TELEGRAM_SERVER", "https://api.telegram.org")
    with Memory() as memory:
        bot = GroupBot(memory, AsyncOpenAI(timeout=60), os.environ["MODEL"])
        application(bot, token, server).run_polling(allowed_updates=UPDATES)


if __name__ == "__main__":
    main()
