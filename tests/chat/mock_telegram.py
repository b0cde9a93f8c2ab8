"""A mock of Telegram's Bot API."""

from __future__ import annotations

import asyncio
import json
import re
import time
from typing import Any

from aiohttp import web
from world import RETRY_SECONDS, Json, Sent, World, utf16_length

BOT = {"id": 7000000001, "is_bot": True, "first_name": "Agents", "username": "cockpit_bot"}
TAGS = {"b", "i", "u", "s", "del", "a", "code", "pre", "blockquote"}
CONFLICT = (
    "Conflict: terminated by other getUpdates request; "
    "make sure that only one bot instance is running"
)


class Refusal(Exception):
    def __init__(self, code: int, words: str, **more: Any) -> None:
        self.body = {"ok": False, "error_code": code, "description": words, **more}


def check_html(markup: str) -> None:
    opened: list[str] = []
    for slash, name in re.findall(r"<(/?)([^\s>]*)[^>]*>?", markup):
        if name not in TAGS or (slash and opened[-1:] != [name]):
            raise Refusal(400, f'Bad Request: can\'t parse entities: unexpected tag "{name}"')
        opened = opened[:-1] if slash else [*opened, name]
    if opened:
        raise Refusal(400, "Bad Request: can't parse entities: can't find end tag")


class Telegram(World):
    people = {"ann": "5000000001", "bob": "5000000002", "eve": "5000000003"}
    group = "-1002000000001"
    token = "7000000001:AAmockTelegramToken-0123456789abcdefg"

    def __init__(self) -> None:
        super().__init__()
        self.updates: list[Json] = []
        self.poll: asyncio.Event | None = None
        self.unanswered: set[str] = set()
        self.rival = False

    def routes(self, app: web.Application) -> None:
        app.router.add_route("*", "/bot{token}/{method}", self.handle)

    def chat_of(self, name: str) -> str:
        return self.group if name == "group" else self.people[name]

    async def handle(self, request: web.Request) -> web.Response:
        is_json = request.content_type == "application/json"
        fields = await request.json() if is_json else dict(await request.post())
        for name in ("reply_markup", "link_preview_options"):
            if isinstance(fields.get(name), str):
                fields[name] = json.loads(fields[name])
        try:
            if request.match_info["token"] != self.token:
                raise Refusal(401, "Unauthorized")
            method = getattr(self, f"api_{request.match_info['method']}", None)
            if method is None:
                raise Refusal(404, "Not Found")
            return web.json_response({"ok": True, "result": await method(fields)})
        except Refusal as refusal:
            return web.json_response(refusal.body, status=refusal.body["error_code"])

    async def api_getMe(self, _: Json) -> Json:
        return BOT | {"can_join_groups": True, "can_read_all_group_messages": True}

    async def api_getUpdates(self, fields: Json) -> list[Json]:
        offset = int(fields.get("offset", 0))
        self.updates = [update for update in self.updates if update["update_id"] >= offset]
        self.wake()
        poll = self.poll = asyncio.Event()
        if not self.updates and not self.rival:
            try:
                await asyncio.wait_for(poll.wait(), min(float(fields.get("timeout", 0)), 50))
            except TimeoutError:
                pass
        if self.poll is not poll or self.rival:
            raise Refusal(409, CONFLICT)
        return self.updates[:100]

    async def api_sendMessage(self, fields: Json) -> Json:
        chat = str(fields["chat_id"])
        if chat not in (self.group, *self.people.values()):
            raise Refusal(400, "Bad Request: chat not found")
        if self.is_limited(chat, pace=3 if chat == self.group else 1):
            words = f"Too Many Requests: retry after {RETRY_SECONDS}"
            raise Refusal(429, words, parameters={"retry_after": RETRY_SECONDS})
        sent = Sent(str(next(self.numbers)), chat, str(fields.get("message_thread_id", "")))
        self.fill(sent, fields)
        self.sent.append(sent)
        return self.message(sent.id, chat, BOT) | {"text": sent.text}

    async def api_editMessageText(self, fields: Json) -> Json:
        sent = self.find(str(fields["message_id"]))
        if sent is None or sent.chat != str(fields["chat_id"]):
            raise Refusal(400, "Bad Request: message to edit not found")
        if sent.markup == fields["text"] and not sent.buttons:
            raise Refusal(400, "Bad Request: message is not modified")
        self.fill(sent, fields)
        sent.edited = True
        return self.message(sent.id, sent.chat, BOT) | {"text": sent.text}

    async def api_sendChatAction(self, fields: Json) -> bool:
        self.typing += fields["action"] == "typing"
        return True

    async def api_answerCallbackQuery(self, fields: Json) -> bool:
        if fields["callback_query_id"] not in self.unanswered:
            raise Refusal(400, "Bad Request: query is too old or query ID is invalid")
        self.unanswered.remove(fields["callback_query_id"])
        return True

    def fill(self, sent: Sent, fields: Json) -> None:
        if fields.get("parse_mode") == "HTML":
            check_html(fields["text"])
            sent.show_html(fields["text"])
        else:
            sent.text = sent.markup = fields["text"]
        if not 0 < utf16_length(sent.text.strip()) <= 4096:
            self.faults.append("a message is empty or too long")
            raise Refusal(400, "Bad Request: message is too long")
        rows = fields.get("reply_markup", {}).get("inline_keyboard", [])
        sent.buttons = [button["callback_data"] for row in rows for button in row]
        self.require(fields.get("link_preview_options", {}).get("is_disabled"), "previews are on")
        prose = re.sub(r"(?s)<code.*?</code>|<[^>]*>", "", sent.markup)
        self.require(not re.search(r"\B@\w{3}", prose), "it mentions somebody")

    def person(self, user: str) -> Json:
        return {"id": int(self.people[user]), "is_bot": False, "first_name": user.title()}

    def message(self, number: str, chat: str, sender: Json) -> Json:
        about = {"id": int(chat), "type": "supergroup" if chat == self.group else "private"}
        return {"message_id": int(number), "from": sender, "chat": about, "date": int(time.time())}

    def wake(self) -> None:
        if self.poll:
            self.poll.set()

    def publish(self, update: Json) -> None:
        for _ in range(1 + self.repeats):
            self.updates.append({"update_id": next(self.numbers), **update})
        self.wake()

    async def say(
        self, user: str, text: str, group: bool, mention: bool, thread: str, reply_to: str
    ) -> str:
        chat = self.chat_of("group" if group else user)
        message = self.message(str(next(self.numbers)), chat, self.person(user))
        message["text"] = f"@{BOT['username']} {text}" if mention else text
        if thread:
            message |= {"message_thread_id": int(thread), "is_topic_message": True}
        if reply_to:
            message["reply_to_message"] = self.message(reply_to, chat, BOT)
        self.publish({"message": message})
        return str(message["message_id"])

    async def press(self, user: str, message: str, button: str) -> None:
        query = {
            "id": str(next(self.numbers)),
            "from": self.person(user),
            "message": self.message(message, self.find(message).chat, BOT),
            "chat_instance": "1",
            "data": button,
        }
        self.unanswered.add(query["id"])
        self.publish({"callback_query": query})
