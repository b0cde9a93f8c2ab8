"""A real Synapse in the present folder. The bot reaches it through a proxy that makes trouble."""

from __future__ import annotations

import asyncio
import json
import re
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import aiohttp
from aiohttp import web
from world import RETRY_SECONDS, Json, Sent, World
from yarl import URL

SYNAPSE = "http://127.0.0.1:18008"
BOT = "@bot:localhost"
NO_LIMIT = {"per_second": 1000, "burst_count": 1000}
CONFIG = {
    "server_name": "localhost",
    "report_stats": False,
    "trusted_key_servers": [],
    "federation_domain_whitelist": [],
    "listeners": [
        {
            "port": 18008,
            "type": "http",
            "bind_addresses": ["127.0.0.1"],
            "resources": [{"names": ["client"]}],
        }
    ],
    "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
    "signing_key_path": "synapse.key",
    "enable_registration": True,
    "enable_registration_without_verification": True,
    "bcrypt_rounds": 4,
    "rc_message": NO_LIMIT,
    "rc_registration": NO_LIMIT,
    "rc_room_creation": NO_LIMIT,
    "rc_joins": {"local": NO_LIMIT},
    "rc_invites": {"per_user": NO_LIMIT, "per_issuer": NO_LIMIT},
    # Otherwise a sync that is repeated gets its old answer for two minutes.
    "caches": {"sync_response_cache_duration": 0},
}
REACTIONS = {"allow": "✅", "deny": "❌"}


class Matrix(World):
    people = {name: f"@{name}:localhost" for name in ("ann", "bob", "eve")}

    def __init__(self) -> None:
        super().__init__()
        self.tokens: dict[str, str] = {}
        self.rooms: dict[str, str] = {}
        # The state of this one cannot be read.
        self.broken_room = ""

    def routes(self, app: web.Application) -> None:
        app.router.add_route("*", "/{path:.*}", self.forward)

    def chat_of(self, name: str) -> str:
        return self.rooms.get(name, "")

    async def start(self) -> None:
        Path("synapse.yaml").write_text(json.dumps(CONFIG))
        command = [sys.executable, "-m", "synapse.app.homeserver", "-c", "synapse.yaml"]
        with Path("synapse.log").open("w") as log:
            subprocess.run([*command, "--generate-keys"], stdout=log, stderr=log, check=True)
            server = subprocess.Popen(command, stdout=log, stderr=log)
        self.http = aiohttp.ClientSession()
        while not await self.is_up():
            assert server.poll() is None, Path("synapse.log").read_text()
            await asyncio.sleep(0.1)
        for name in ("bot", *self.people):
            account = {"username": name, "password": "pw", "auth": {"type": "m.login.dummy"}}
            self.tokens[name] = (await self.call("", "POST", "register", account))["access_token"]
        self.token = self.tokens["bot"]
        self.group = await self.create("ann", "group", ["bob", "eve"], False)
        await super().start()

    async def is_up(self) -> bool:
        try:
            async with self.http.get(f"{SYNAPSE}/health") as response:
                return response.ok
        except aiohttp.ClientError:
            return False

    async def call(self, user: str, method: str, path: str, body: Json | None = None) -> Any:
        headers = {"Authorization": f"Bearer {self.tokens[user]}"} if user else {}
        url = f"{SYNAPSE}/_matrix/client/v3/{path}"
        async with self.http.request(method, url, json=body, headers=headers) as response:
            assert response.ok, f"{path}: {await response.text()}"
            return await response.json()

    async def create(self, user: str, name: str, others: list[str], encrypted: bool) -> str:
        """Makes the room that `name` stands for from now on, and invites the bot."""
        secrecy = {"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}
        settings = {"preset": "private_chat", "initial_state": [secrecy] * encrypted}
        room = self.rooms[name] = (await self.call(user, "POST", "createRoom", settings))["room_id"]
        await self.put(user, room, "m.room.message", {"msgtype": "m.text", "body": "old"})
        await self.call(user, "POST", f"rooms/{room}/invite", {"user_id": BOT})
        for other in others:
            await self.add(user, name, other)
        return room

    async def add(self, user: str, name: str, other: str) -> None:
        room = self.rooms[name]
        await self.call(user, "POST", f"rooms/{room}/invite", {"user_id": self.people[other]})
        await self.call(other, "POST", f"join/{room}", {})

    async def leave(self, user: str, room: str) -> None:
        await self.call(user, "POST", f"rooms/{room}/leave", {})

    async def accept(self, user: str) -> None:
        """Takes a room that the bot has invited somebody to for their private chat."""
        for room in (await self.call(user, "GET", "sync")).get("rooms", {}).get("invite", {}):
            await self.call(user, "POST", f"join/{room}", {})
            self.rooms[user] = room

    async def put(self, user: str, room: str, kind: str, content: Json) -> str:
        path = f"rooms/{room}/send/{kind}/{next(self.numbers)}"
        return (await self.call(user, "PUT", path, content))["event_id"]

    async def forward(self, request: web.Request) -> web.Response:
        url = URL(SYNAPSE + request.raw_path, encoded=True)
        if request.path.endswith(f"/{self.broken_room}/state"):
            return web.Response(status=504)
        if "/send/" in request.path and self.is_limited("send"):
            words = {"errcode": "M_LIMIT_EXCEEDED", "error": "Too Many Requests"}
            headers = {"Retry-After": str(RETRY_SECONDS)}
            words["retry_after_ms"] = RETRY_SECONDS * 1000
            return web.json_response(words, status=429, headers=headers)
        body = await request.read()
        self.typing += "/typing/" in request.path and json.loads(body)["typing"]
        headers = {"Authorization": request.headers["Authorization"]}
        async with self.http.request(request.method, url, data=body, headers=headers) as response:
            answer = await response.json()
        self.require(response.status != 413, "a message is too long")
        if self.repeats and request.path.endswith("/sync"):
            for room in answer.get("rooms", {}).get("join", {}).values():
                room["timeline"]["events"] = [it for it in room["timeline"]["events"] for _ in "12"]
        return web.json_response(answer, status=response.status)

    async def say(
        self, user: str, text: str, group: bool, mention: bool, thread: str, reply_to: str
    ) -> str:
        name = "group" if group else user
        room = self.rooms.get(name) or await self.create(user, name, [], False)
        content: Json = {"msgtype": "m.text", "body": text, "m.mentions": {}}
        if mention:
            content |= {"body": f"bot: {text}", "m.mentions": {"user_ids": [BOT]}}
        if thread:
            content["m.relates_to"] = {"rel_type": "m.thread", "event_id": thread}
        if reply_to:
            content["m.relates_to"] = {"m.in_reply_to": {"event_id": reply_to}}
        return await self.put(user, room, "m.room.message", content)

    async def say_encrypted(self, user: str) -> str:
        room = await self.create(user, user, [], True)
        secret = {"algorithm": "m.megolm.v1.aes-sha2", "ciphertext": "AwgA", "session_id": "s"}
        await self.put(user, room, "m.room.encrypted", secret)
        return room

    async def press(self, user: str, message: str, button: str) -> None:
        # Synapse takes each reaction only once, so a second differs as those of two clients can.
        key = REACTIONS.get(button, f"{button}\u20e3") + "\ufe0f" * (next(self.numbers) % 50)
        relation = {"rel_type": "m.annotation", "event_id": message, "key": key}
        await self.put(user, self.find(message).chat, "m.reaction", {"m.relates_to": relation})

    async def read(self, chat: str) -> list[Json]:
        if chat not in self.rooms:
            await self.accept(chat)
        if chat not in self.rooms:
            return []
        room = self.rooms[chat]
        reader = chat if chat in self.people else "ann"
        events = (await self.call(reader, "GET", f"rooms/{room}/messages?dir=f&limit=1000"))[
            "chunk"
        ]
        self.sent = [sent for sent in self.sent if sent.chat != room]
        for event in events:
            if event["sender"] == BOT and "state_key" not in event:
                self.apply(room, event)
        return [asdict(sent) for sent in self.sent if sent.chat == room]

    def apply(self, room: str, event: Json) -> None:
        content = event["content"]
        relation = content.get("m.relates_to", {})
        if event["type"] == "m.reaction":
            ids = {key: name for name, key in REACTIONS.items()}
            self.find(relation["event_id"]).buttons.append(
                ids.get(relation["key"], relation["key"][0])
            )
            return
        self.require(content.get("m.mentions") == {}, "mentions are on")
        prose = re.sub(r"(?s)<code.*?</code>", "", content["formatted_body"])
        self.require("://" not in prose + content["body"], "previews are on")
        if relation.get("rel_type") == "m.replace":
            sent = self.find(relation["event_id"])
            sent.show_html(content["m.new_content"]["formatted_body"])
            # The reactions stay, but its text no longer offers them.
            sent.buttons, sent.edited = [], True
        else:
            self.sent.append(Sent(event["event_id"], room, relation.get("event_id", "")))
            self.sent[-1].show_html(content["formatted_body"])
