"""A mock of Slack's Web API and Socket Mode. It keeps no event for an app that is away."""

from __future__ import annotations

import html
import json
import re
import time
from typing import Any

from aiohttp import web
from world import RETRY_SECONDS, Json, Sent, World

BOT = "U0B0TB0TB0T"
BOT_TOKEN = "xoxb-mock-bot"
APP_TOKEN = "xapp-mock-app"
NEEDS = {
    "chat.postMessage": "chat:write",
    "chat.update": "chat:write",
    "conversations.history": "im:history",
    "conversations.replies": "im:history",
    "conversations.list": "im:read",
    "conversations.open": "im:write",
    "reactions.add": "reactions:write",
    "reactions.remove": "reactions:write",
}
# Small, so that a client has to follow the cursor.
PAGE = 15


class Refusal(Exception):
    def __init__(self, error: str, **more: Any) -> None:
        self.body = {"ok": False, "error": error, **more}


class Slack(World):
    people = {"ann": "U000000ANN", "bob": "U000000BOB", "eve": "U000000EVE"}
    group = "C0000GROUP"
    token = f"{BOT_TOKEN}\n{APP_TOKEN}"
    path = "/api"

    def __init__(self) -> None:
        super().__init__()
        self.scopes = [*set(NEEDS.values()), "app_mentions:read"]
        self.scopes += ["channels:history", "groups:history"]
        self.history: dict[str, list[Json]] = {self.group: []}
        self.sockets: list[web.WebSocketResponse] = []
        self.tickets: set[str] = set()
        self.unacked: set[str] = set()
        self.rival = False

    def routes(self, app: web.Application) -> None:
        app.router.add_route("*", "/api/{method}", self.handle)
        app.router.add_get("/link/", self.connect)

    def chat_of(self, name: str) -> str:
        return self.group if name == "group" else "D" + self.people[name][1:]

    async def handle(self, request: web.Request) -> web.Response:
        name = request.match_info["method"]
        is_json = request.content_type == "application/json"
        # Slack takes JSON only for methods that write.
        body = await request.json() if is_json else dict(await request.post())
        is_reading = name in (
            "conversations.history",
            "conversations.replies",
            "conversations.list",
        )
        fields = dict(request.query) | ({} if is_json and is_reading else body)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        headers = {"x-oauth-scopes": ",".join(self.scopes)}
        try:
            if token not in (BOT_TOKEN, APP_TOKEN):
                raise Refusal("invalid_auth")
            if (token == APP_TOKEN) != (name == "apps.connections.open"):
                raise Refusal("not_allowed_token_type")
            if name in NEEDS and NEEDS[name] not in self.scopes:
                raise Refusal("missing_scope", needed=NEEDS[name], provided=",".join(self.scopes))
            if name == "chat.postMessage" and self.is_limited(fields["channel"], pace=1):
                headers["Retry-After"] = str(RETRY_SECONDS)
                return web.json_response(Refusal("ratelimited").body, status=429, headers=headers)
            method = getattr(self, "api_" + name.replace(".", "_"), None)
            if method is None:
                raise Refusal("unknown_method")
            return web.json_response({"ok": True, **method(fields)}, headers=headers)
        except Refusal as refusal:
            return web.json_response(refusal.body, headers=headers)

    def api_auth_test(self, _: Json) -> Json:
        return {"user": "agents", "user_id": BOT, "bot_id": "B0B0T", "team_id": "T0TEAM"}

    def api_apps_connections_open(self, _: Json) -> Json:
        ticket = str(next(self.numbers))
        self.tickets.add(ticket)
        return {"url": f"{self.url.replace('http', 'ws')}/link/?ticket={ticket}"}

    def api_chat_postMessage(self, fields: Json) -> Json:
        chat = fields["channel"]
        self.messages_in(fields)
        sent = Sent(self.new_ts(), chat, fields.get("thread_ts", ""))
        self.fill(sent, fields)
        unfurls = [fields.get(name) for name in ("unfurl_links", "unfurl_media")]
        self.require(unfurls == [False, False], "previews are on")
        self.sent.append(sent)
        message = {"type": "message", "user": BOT, "bot_id": "B0B0T", "ts": sent.id}
        self.keep(chat, message | {"text": fields["text"]}, sent.thread)
        return {"channel": chat, "ts": sent.id, "message": message}

    def api_chat_update(self, fields: Json) -> Json:
        sent = self.find(fields["ts"])
        if sent is None or sent.chat != fields["channel"]:
            raise Refusal("message_not_found")
        # Without `blocks`, the old ones stay.
        if "blocks" in fields or not sent.buttons:
            self.fill(sent, fields)
        sent.edited = True
        return {"channel": sent.chat, "ts": sent.id}

    def api_reactions_add(self, fields: Json) -> Json:
        if all(message["ts"] != fields["timestamp"] for message in self.messages_in(fields)):
            raise Refusal("message_not_found")
        self.typing += 1
        return {}

    def api_reactions_remove(self, _: Json) -> Json:
        return {}

    def api_conversations_open(self, fields: Json) -> Json:
        chat = "D" + fields["users"][1:]
        self.history.setdefault(chat, [])
        return {"channel": {"id": chat}}

    def api_conversations_list(self, fields: Json) -> Json:
        chats = [{"id": chat, "is_im": True} for chat in self.history if chat.startswith("D")]
        return page("channels", chats if fields.get("types") == "im" else [], fields)

    def api_conversations_history(self, fields: Json) -> Json:
        tops = [it for it in self.messages_in(fields) if it.get("thread_ts", it["ts"]) == it["ts"]]
        return page("messages", tops[::-1], fields)

    def api_conversations_replies(self, fields: Json) -> Json:
        thread = [it for it in self.messages_in(fields) if it.get("thread_ts") == fields["ts"]]
        newer = [it for it in thread[1:] if float(it["ts"]) > float(fields.get("oldest", 0))]
        return page("messages", thread[:1] + newer, fields)

    def messages_in(self, fields: Json) -> list[Json]:
        if fields.get("channel") not in self.history:
            raise Refusal("channel_not_found")
        return self.history[fields["channel"]]

    def fill(self, sent: Sent, fields: Json) -> None:
        markup = fields["text"]
        self.require(len(markup) <= 4000, "a message is too long")
        sent.buttons = []
        for block in fields.get("blocks", []):
            if block["type"] == "section":
                markup = block["text"]["text"]
                self.require(block["text"].get("verbatim"), "mentions are on")
                if len(markup) > 3000:
                    raise Refusal("invalid_blocks")
            else:
                sent.buttons += [button["action_id"] for button in block["elements"]]
        self.require(not re.search("<[!@#]", markup), "it mentions somebody")
        sent.show_fenced(markup, html.unescape)

    def new_ts(self) -> str:
        return f"{time.time():.6f}"

    def keep(self, chat: str, message: Json, thread: str) -> None:
        messages = self.history.setdefault(chat, [])
        for root in messages:
            if root["ts"] == thread:
                root |= {"thread_ts": thread, "latest_reply": message["ts"]}
                message["thread_ts"] = thread
        messages.append(message)

    async def connect(self, request: web.Request) -> web.StreamResponse:
        self.tickets.remove(request.query["ticket"])
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.sockets.append(socket)
        try:
            await socket.send_json({"type": "hello", "num_connections": 1 + self.rival})
            async for frame in socket:
                self.unacked.discard(json.loads(frame.data)["envelope_id"])
        finally:
            self.sockets.remove(socket)
        return socket

    async def emit(self, frame: Json) -> None:
        for socket in self.sockets[-1:]:
            try:
                await socket.send_json(frame)
            except ConnectionError:
                pass

    async def publish(self, kind: str, payload: Json) -> None:
        for attempt in range(1 + self.repeats):
            envelope = str(next(self.numbers))
            self.unacked.add(envelope)
            frame = {"envelope_id": envelope, "type": kind, "payload": payload}
            await self.emit(frame | {"accepts_response_payload": False, "retry_attempt": attempt})

    async def refresh(self) -> None:
        await self.emit({"type": "disconnect", "reason": "refresh_requested"})

    async def say(
        self, user: str, text: str, group: bool, mention: bool, thread: str, reply_to: str
    ) -> str:
        chat = self.chat_of("group" if group else user)
        text = (f"<@{BOT}> " if mention else "") + html.escape(text, quote=False)
        message = {"type": "message", "user": self.people[user], "text": text, "ts": self.new_ts()}
        self.keep(chat, message, thread or reply_to)
        event = message | {"channel": chat, "channel_type": "channel" if group else "im"}
        for kind in ["message", "app_mention"][: 1 + (group and mention)]:
            callback = {"type": "event_callback", "event_id": f"Ev{next(self.numbers)}"}
            await self.publish("events_api", callback | {"event": event | {"type": kind}})
        return message["ts"]

    async def press(self, user: str, message: str, button: str) -> None:
        chat = self.find(message).chat
        payload = {
            "type": "block_actions",
            "user": {"id": self.people[user], "username": user},
            "channel": {"id": chat},
            "container": {"type": "message", "message_ts": message, "channel_id": chat},
            "actions": [{"type": "button", "action_id": button, "action_ts": self.new_ts()}],
        }
        await self.publish("interactive", payload)


def page(key: str, items: list[Json], fields: Json) -> Json:
    start = int(fields.get("cursor") or 0)
    has_more = start + PAGE < len(items)
    about = {"next_cursor": str(start + PAGE) if has_more else ""}
    return {key: items[start : start + PAGE], "has_more": has_more, "response_metadata": about}
