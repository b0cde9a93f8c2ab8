"""What the stand-ins for the chat services share.

Each has three people, `ann`, `bob` and `eve`, with a private chat each, and one `group`. It notes
as a fault whatever a bot does that the real service would punish, or that we have promised not to.
"""

from __future__ import annotations

import html
import itertools
import re
import ssl
import time
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from aiohttp import web

Json = dict[str, Any]
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

# With its key. If the present folder has it, TLS is served.
CERTIFICATE = "tls.pem"
# What a 429 asks for.
RETRY_SECONDS = 2
# A timer may fire this much too early by another process's clock.
SLACK_SECONDS = 0.05


@dataclass
class Sent:
    """A message of the bot's, as people see it now."""

    id: str
    chat: str
    thread: str
    text: str = ""
    markup: str = ""
    blocks: list[str] = field(default_factory=list)
    buttons: list[str] = field(default_factory=list)
    edited: bool = False

    def show_html(self, markup: str) -> None:
        def visible(part: str) -> str:
            return html.unescape(re.sub(r"<[^>]*>", "", part.replace("<br>", "\n")))

        self.markup = markup
        self.text = visible(markup)
        self.blocks = [visible(block) for block in re.findall(r"(?s)<pre>(.*?)</pre>", markup)]

    def show_fenced(self, markup: str, unescape: Callable[[str], str]) -> None:
        self.markup = markup
        self.text = unescape(markup)
        self.blocks = re.findall(r"(?s)```\w*\n(.*?)\n```", self.text)


class World:
    """`people`, `group` and `token` are by the service's own ids."""

    people: dict[str, str]
    group: str
    token: str
    path = ""

    def __init__(self) -> None:
        self.url = ""
        self.sent: list[Sent] = []
        self.faults: list[str] = []
        self.typing = 0
        self.refusals = 0
        # These are set by the test.
        self.repeats = False
        self.limits = 0
        self.down = False
        self.numbers = itertools.count(1000)
        self._requests: list[web.Request] = []
        self._limited_until: dict[str, float] = {}
        self._last_send: dict[str, float] = {}

    def routes(self, app: web.Application) -> None:
        raise NotImplementedError

    async def say(
        self, user: str, text: str, group: bool, mention: bool, thread: str, reply_to: str
    ) -> str:
        raise NotImplementedError

    async def press(self, user: str, message: str, button: str) -> None:
        raise NotImplementedError

    def chat_of(self, name: str) -> str:
        """The id of the group, or of somebody's private chat."""
        raise NotImplementedError

    async def start(self) -> None:
        @web.middleware
        async def gate(request: web.Request, handler: Handler) -> web.StreamResponse:
            if self.down:
                return web.Response(status=502, text="Bad Gateway")
            self._requests.append(request)
            try:
                return await handler(request)
            finally:
                self._requests = [other for other in self._requests if other is not request]

        app = web.Application(middlewares=[gate])
        self.routes(app)
        runner = web.AppRunner(app, handler_cancellation=True)
        await runner.setup()
        tls = None
        if Path(CERTIFICATE).exists():
            tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            tls.load_cert_chain(CERTIFICATE)
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{runner.addresses[0][1]}"

    def find(self, message: str) -> Sent | None:
        return next((sent for sent in self.sent if sent.id == message), None)

    def require(self, holds: object, fault: str) -> None:
        if not holds:
            self.faults.append(fault)

    def is_limited(self, route: str, pace: float = 0) -> bool:
        """Whether this send gets a 429."""
        now = time.monotonic()
        self.require(now > self._limited_until.get(route, 0), "a retry came too early")
        self.require(now > self._last_send.get(route, 0) + pace - SLACK_SECONDS, "too fast")
        self._last_send[route] = now
        if self.limits == 0:
            return False
        self.limits -= 1
        self.refusals += 1
        self._limited_until[route] = now + RETRY_SECONDS - SLACK_SECONDS
        return True

    async def drop(self) -> None:
        """Cuts every connection, with no goodbye."""
        for request in self._requests:
            if request.transport:
                request.transport.abort()

    async def read(self, chat: str) -> list[Json]:
        return [asdict(sent) for sent in self.sent if sent.chat == self.chat_of(chat)]

    async def state(self) -> Json:
        return {"faults": self.faults, "typing": self.typing, "refusals": self.refusals}

    async def set(self, **settings: Any) -> None:
        for name, value in settings.items():
            getattr(self, name)
            setattr(self, name, value)


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
