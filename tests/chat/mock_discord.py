"""A mock of Discord's HTTP API and gateway."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from aiohttp import web
from world import RETRY_SECONDS, Handler, Json, Sent, World

EPOCH_MILLIS = 1_420_070_400_000
GUILD = "900000000000000001"
BOT = {
    "id": "800000000000000001",
    "username": "agents",
    "discriminator": "0",
    "avatar": None,
    "bot": True,
}
# Each channel takes this many messages in a window of so many seconds.
BUCKET, WINDOW = 5, 1.0


def answer(body: object, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    headers = {"Content-Type": "application/json", "Via": "1.1 google", **(headers or {})}
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)


@dataclass
class Session:
    id: str
    socket: web.WebSocketResponse
    events: list[Json] = field(default_factory=list)

    async def dispatch(self, kind: str, data: Json) -> None:
        self.events.append({"op": 0, "t": kind, "s": len(self.events) + 1, "d": data})
        await self.emit(self.events[-1])

    async def emit(self, frame: Json) -> None:
        try:
            await self.socket.send_json(frame)
        except ConnectionError:
            pass


@dataclass
class Window:
    end: float
    hangups_before: int
    used: int = 0


class Discord(World):
    people = {"ann": "700000000000000001", "bob": "700000000000000002", "eve": "700000000000000003"}
    group = "600000000000000001"
    token = "ODAwMDAw.mock.DiscordBotToken0123456789"
    path = "/api/v10"

    def __init__(self) -> None:
        super().__init__()
        self.channels = {self.group: {"id": self.group, "type": 0, "guild_id": GUILD, "name": "g"}}
        for name in self.people:
            chat = self.chat_of(name)
            self.channels[chat] = {"id": chat, "type": 1, "recipients": [self.person(name)]}
        self.history: list[Json] = []
        self.nonces: dict[str, Json] = {}
        self.windows: dict[str, Window] = {}
        self.session: Session | None = None
        self.unanswered: set[str] = set()
        self.identifies = 0
        self.resumes = 0
        self.hangups = 0

    def routes(self, app: web.Application) -> None:
        app.router.add_get("/", self.connect)
        calls = [
            ("GET", "/users/@me", lambda *_: answer(BOT)),
            ("GET", "/oauth2/applications/@me", self.application),
            ("GET", "/gateway/bot", self.offer),
            ("GET", f"/guilds/{GUILD}/threads/active", self.list_threads),
            ("POST", "/users/@me/channels", self.open),
            ("GET", "/channels/{channel}", lambda at, _: answer(self.channels[at["channel"]])),
            ("GET", "/channels/{channel}/messages", self.list_messages),
            ("POST", "/channels/{channel}/messages", self.create),
            ("PATCH", "/channels/{channel}/messages/{id}", self.edit),
            ("POST", "/channels/{channel}/typing", self.show_typing),
            ("POST", "/interactions/{id}/{token}/callback", self.respond),
        ]
        for method, path, call in calls:
            app.router.add_route(method, self.path + path, self.checked(call))

    def checked(self, call: Callable[[Json, Json], web.Response]) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            at = dict(request.match_info) | dict(request.query)
            is_bot = request.headers["User-Agent"].startswith("DiscordBot (")
            self.require(is_bot or "token" in at, "its user agent is not a bot's")
            if "token" not in at and request.headers.get("Authorization") != f"Bot {self.token}":
                return answer({"message": "401: Unauthorized", "code": 0}, 401)
            if at.get("channel", self.group) not in self.channels:
                return answer({"message": "Unknown Channel", "code": 10003}, 404)
            return call(at, await request.json() if request.can_read_body else {})

        return handle

    def chat_of(self, name: str) -> str:
        return self.group if name == "group" else "5" + self.people[name][1:]

    def person(self, name: str) -> Json:
        return {"id": self.people[name], "username": name, "discriminator": "0", "avatar": None}

    def application(self, *_: Json) -> web.Response:
        about = {"id": BOT["id"], "name": "agents", "description": "", "icon": None, "flags": 0}
        about |= {"bot_public": False, "bot_require_code_grant": False, "verify_key": "0"}
        return answer(about | {"owner": self.person("ann")})

    def offer(self, *_: Json) -> web.Response:
        limit = {"total": 1000, "remaining": 1000 - self.identifies, "reset_after": 86_400_000}
        limit["max_concurrency"] = 1
        url = self.url.replace("http", "ws")
        return answer({"url": url, "shards": 1, "session_start_limit": limit})

    def open(self, _: Json, body: Json) -> web.Response:
        return answer(self.channels["5" + str(body["recipient_id"])[1:]])

    def list_messages(self, at: Json, _: Json) -> web.Response:
        here = [it for it in self.history if it["channel_id"] == at["channel"]]
        older = [it for it in here if "before" not in at or int(it["id"]) < int(at["before"])]
        return answer(older[::-1][: int(at.get("limit", 50))])

    def list_threads(self, *_: Json) -> web.Response:
        threads = [channel for channel in self.channels.values() if "parent_id" in channel]
        return answer({"threads": threads, "members": []})

    def count_message(self, channel: str) -> Window:
        window = self.windows.get(channel)
        if window is None or window.end < time.monotonic():
            window = self.windows[channel] = Window(time.monotonic() + WINDOW, self.hangups)
        window.used += 1
        # Only an answer tells that a bucket is empty, so a bot that starts anew needs one more.
        restarts = self.hangups - window.hangups_before
        self.require(window.used <= BUCKET + restarts, "too fast")
        return window

    def create(self, at: Json, body: Json) -> web.Response:
        channel = self.channels[at["channel"]]
        window = self.count_message(channel["id"])
        rest = max(window.end - time.monotonic(), 0) + 0.001
        headers = {
            "X-RateLimit-Bucket": "messages",
            "X-RateLimit-Limit": str(BUCKET),
            "X-RateLimit-Remaining": str(max(BUCKET - window.used, 0)),
            "X-RateLimit-Reset-After": f"{rest:.3f}",
        }
        words = {"message": "You are being rate limited.", "global": False}
        if window.used > BUCKET:
            return answer(words | {"retry_after": rest}, 429, headers)
        if self.is_limited(channel["id"]):
            headers |= {"Retry-After": str(RETRY_SECONDS), "X-RateLimit-Scope": "shared"}
            return answer(words | {"retry_after": float(RETRY_SECONDS)}, 429, headers)
        nonce = str(body.get("nonce"))
        if body.get("enforce_nonce") and nonce in self.nonces:
            return answer(self.nonces[nonce], headers=headers)
        thread = channel["id"] if "parent_id" in channel else ""
        sent = Sent(self.new_id(), channel.get("parent_id", channel["id"]), thread)
        if len(nonce) > 25 or not self.fill(sent, body):
            return answer({"message": "Invalid Form Body", "code": 50035}, 400)
        self.sent.append(sent)
        message = self.nonces[nonce] = self.message(sent.id, channel["id"], BOT, sent.markup)
        self.history.append(message)
        return answer(message, headers=headers)

    def edit(self, at: Json, body: Json) -> web.Response:
        sent = self.find(at["id"])
        if sent is None or not self.fill(sent, body):
            return answer({"message": "Unknown Message", "code": 10008}, 404)
        sent.edited = True
        return answer(self.message(sent.id, at["channel"], BOT, sent.markup))

    def show_typing(self, *_: Json) -> web.Response:
        self.typing += 1
        return web.Response(status=204)

    def respond(self, at: Json, body: Json) -> web.Response:
        if at["id"] not in self.unanswered or body["type"] not in (6, 7):
            return answer({"message": "Unknown interaction", "code": 10062}, 404)
        self.unanswered.remove(at["id"])
        if "with_response" in at:
            return answer({"interaction": {"id": at["id"], "type": 3}})
        return web.Response(status=204)

    def fill(self, sent: Sent, body: Json) -> bool:
        if not 0 < len(body["content"].strip()) <= 2000:
            self.faults.append("a message is empty or too long")
            return False
        sent.show_fenced(body["content"], str)
        # Without `components`, an edit keeps the old ones.
        if "components" in body:
            rows = body["components"]
            sent.buttons = [button["custom_id"] for row in rows for button in row["components"]]
        self.require(body.get("allowed_mentions") == {"parse": []}, "mentions are on")
        self.require(body.get("flags", 0) & 4, "previews are on")
        return True

    def new_id(self) -> str:
        return str((int(time.time() * 1000) - EPOCH_MILLIS) << 22 | next(self.numbers))

    def message(self, number: str, channel: str, author: Json, content: str) -> Json:
        mentions = [BOT] if f"<@{BOT['id']}>" in content else []
        message = {"id": number, "channel_id": channel, "author": author, "content": content}
        message |= {"type": 0, "timestamp": datetime.now(UTC).isoformat(), "edited_timestamp": None}
        message |= {"tts": False, "pinned": False, "mention_everyone": False, "mentions": mentions}
        return message | {"mention_roles": [], "attachments": [], "embeds": []}

    async def connect(self, request: web.Request) -> web.StreamResponse:
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        try:
            await self.serve_gateway(socket)
        finally:
            self.hangups += 1
        return socket

    async def serve_gateway(self, socket: web.WebSocketResponse) -> None:
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 5000}})
        async for frame in socket:
            payload = json.loads(frame.data)
            op, data = payload["op"], payload["d"]
            if op == 1:
                await socket.send_json({"op": 11})
            elif data["token"] != self.token:
                await socket.close(code=4004)
            elif op == 2:
                await self.identify(socket)
            elif op == 6 and self.session and self.session.id == data["session_id"]:
                await self.resume(self.session, socket, data["seq"])
            else:
                await socket.send_json({"op": 9, "d": False})

    async def identify(self, socket: web.WebSocketResponse) -> None:
        self.identifies += 1
        self.session = Session(str(next(self.numbers)), socket)
        ready = {"v": 10, "user": BOT, "guilds": [], "application": {"id": BOT["id"], "flags": 0}}
        ready["resume_gateway_url"] = self.url.replace("http", "ws")
        await self.session.dispatch("READY", ready | {"session_id": self.session.id})

    async def resume(self, session: Session, socket: web.WebSocketResponse, sequence: int) -> None:
        self.resumes += 1
        session.socket = socket
        for event in session.events[sequence:]:
            await session.emit(event)
        await session.dispatch("RESUMED", {})

    async def refresh(self) -> None:
        """Forgets the session, as Discord does now and then."""
        session, self.session = self.session, None
        if session:
            await session.emit({"op": 9, "d": False})

    async def publish(self, kind: str, data: Json) -> None:
        for _ in range(1 + self.repeats):
            if self.session:
                await self.session.dispatch(kind, data)

    async def say(
        self, user: str, text: str, group: bool, mention: bool, thread: str, reply_to: str
    ) -> str:
        channel = thread or self.chat_of("group" if group else user)
        self.channels.setdefault(channel, {"id": channel, "type": 11, "parent_id": self.group})
        content = f"<@{BOT['id']}> {text}" if mention else text
        # Without the privileged intent, a bot is not given the text of other messages.
        shown = content if mention or not group else ""
        message = self.message(self.new_id(), channel, self.person(user), shown)
        self.channels[channel]["last_message_id"] = message["id"]
        if reply_to:
            reference = {"message_id": reply_to, "channel_id": channel}
            message |= {"type": 19, "message_reference": reference}
        self.history.append(message)
        await self.publish("MESSAGE_CREATE", message | ({"guild_id": GUILD} if group else {}))
        return message["id"]

    async def press(self, user: str, message: str, button: str) -> None:
        sent = self.find(message)
        press = {"id": self.new_id(), "type": 3, "token": "press-token", "version": 1}
        press |= {"application_id": BOT["id"], "user": self.person(user), "entitlements": []}
        press |= {"channel_id": sent.chat, "channel": self.channels[sent.chat], "context": 1}
        press |= {"data": {"component_type": 2, "custom_id": button}, "locale": "en-US"}
        press |= {"attachment_size_limit": 10 << 20, "authorizing_integration_owners": {}}
        press["message"] = self.message(sent.id, sent.chat, BOT, sent.markup)
        self.unanswered.add(press["id"])
        await self.publish("INTERACTION_CREATE", press)
