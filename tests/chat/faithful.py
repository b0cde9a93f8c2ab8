"""Runs a service's official or leading client library against our mock of it: `faithful.py KIND`.

Each goes through what our own adapter does, and through the errors that it has to tell apart.
"""

from __future__ import annotations

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from typing import Any

import discord
import telegram
from mock_discord import GUILD, Discord
from mock_slack import APP_TOKEN, BOT, BOT_TOKEN, PAGE, Slack
from mock_telegram import Telegram
from slack_sdk.errors import SlackApiError
from slack_sdk.http_retry.builtin_async_handlers import AsyncRateLimitErrorRetryHandler
from slack_sdk.models import blocks
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse
from slack_sdk.web.async_client import AsyncWebClient
from world import RETRY_SECONDS, World
from yarl import URL

PATIENCE = 60


async def say(world: World, text: str, **how: Any) -> str:
    usual = {"group": False, "mention": False, "thread": "", "reply_to": ""}
    return await world.say("ann", text, **usual | how)


async def refusal(kind: type[Exception], call: Awaitable[Any]) -> Any:
    try:
        await call
    except kind as error:
        return error
    raise AssertionError(f"expected {kind.__name__}")


async def until(holds: Callable[[], object]) -> None:
    while not holds():
        await asyncio.sleep(0.01)


async def with_python_telegram_bot() -> World:
    world = Telegram()
    await world.start()
    errors = telegram.error
    await refusal(errors.InvalidToken, telegram.Bot("1:wrong", f"{world.url}/bot").initialize())
    quiet = {"link_preview_options": telegram.LinkPreviewOptions(is_disabled=True)}
    async with telegram.Bot(world.token, f"{world.url}/bot") as bot:
        assert bot.username == "cockpit_bot"
        await say(world, "hello")
        await say(world, "there", group=True, mention=True, thread="7")
        hello, there = await bot.get_updates(timeout=5)
        assert (hello.message.text, hello.effective_user.id) == ("hello", int(world.people["ann"]))
        assert hello.effective_chat.type == "private" and there.message.message_thread_id == 7
        assert len(await bot.get_updates()) == 2, "what is not confirmed comes again"
        assert not await bot.get_updates(there.update_id + 1)

        chat = hello.effective_chat
        await chat.send_action("typing")
        button = telegram.InlineKeyboardButton("Allow", callback_data="allow")
        keys = telegram.InlineKeyboardMarkup.from_button(button)
        sent = await chat.send_message("<b>a &lt; b</b>", "HTML", reply_markup=keys, **quiet)
        assert sent.text == "a < b" and world.sent[0].buttons == ["allow"]
        await world.press("ann", str(sent.id), "allow")
        (update,) = await bot.get_updates(timeout=5)
        assert (update.callback_query.data, update.callback_query.message.id) == ("allow", sent.id)
        assert await update.callback_query.answer()
        await sent.edit_text("done", **quiet)
        assert (world.sent[0].text, world.sent[0].buttons) == ("done", [])
        error = await refusal(errors.BadRequest, sent.edit_text("done", **quiet))
        assert "not modified" in error.message
        await refusal(errors.BadRequest, bot.send_message(world.group, "<b>", "HTML", **quiet))

        world.limits = 1
        error = await refusal(errors.RetryAfter, bot.send_message(world.people["bob"], "x"))
        assert str(RETRY_SECONDS) in error.message
        earlier = world.poll
        first = asyncio.create_task(bot.get_updates(update.update_id + 1, timeout=30))
        await until(lambda: world.poll is not earlier)
        async with telegram.Bot(world.token, f"{world.url}/bot") as rival:
            await rival.get_updates()
        await refusal(errors.Conflict, first)
    return world


async def with_slack_sdk() -> World:
    world = Slack()
    await world.start()
    base = f"{world.url}{world.path}/"
    error = await refusal(SlackApiError, AsyncWebClient("xoxb-wrong", base).auth_test())
    assert error.response["error"] == "invalid_auth"
    api = AsyncWebClient(BOT_TOKEN, base, retry_handlers=[AsyncRateLimitErrorRetryHandler()])
    assert (await api.auth_test())["user_id"] == BOT

    heard: asyncio.Queue[SocketModeRequest] = asyncio.Queue()

    async def listen(client: SocketModeClient, request: SocketModeRequest) -> None:
        await client.send_socket_mode_response(SocketModeResponse(request.envelope_id))
        heard.put_nowait(request)

    client = SocketModeClient(APP_TOKEN, web_client=api)
    client.socket_mode_request_listeners.append(listen)
    await client.connect()
    await until(lambda: world.sockets)
    await say(world, "a < b")
    request = await heard.get()
    event = request.payload["event"]
    assert (request.type, event["text"], event["channel_type"]) == ("events_api", "a &lt; b", "im")
    chat = (await api.conversations_open(users=event["user"]))["channel"]["id"]
    assert chat == event["channel"]
    await api.reactions_add(channel=chat, timestamp=event["ts"], name="eyes")

    section = blocks.SectionBlock(text=blocks.MarkdownTextObject(text="*Run?*", verbatim=True))
    actions = blocks.ActionsBlock(elements=[blocks.ButtonElement(text="Allow", action_id="allow")])
    quiet = {"unfurl_links": False, "unfurl_media": False}
    world.limits = 1
    began = time.monotonic()
    sent = await api.chat_postMessage(channel=chat, text="Run?", blocks=[section, actions], **quiet)
    assert time.monotonic() - began >= RETRY_SECONDS and world.sent[0].buttons == ["allow"]

    old = world.sockets[0]
    await world.refresh()
    await until(lambda: world.sockets and old not in world.sockets)
    await world.press("ann", sent["ts"], "allow")
    request = await heard.get()
    assert (request.type, request.payload["actions"][0]["action_id"]) == ("interactive", "allow")
    await until(lambda: not world.unacked)
    await api.chat_update(channel=chat, ts=sent["ts"], text="Run?", blocks=[section])
    assert world.sent[0].buttons == []

    await say(world, "in its thread", reply_to=sent["ts"])
    for number in range(PAGE):
        await say(world, str(number))
    pages = await api.conversations_history(channel=chat)
    history = [message async for page in pages for message in page["messages"]]
    assert len(history) == PAGE + 2 and "latest_reply" in history[-2]
    thread = await api.conversations_replies(channel=chat, ts=sent["ts"])
    assert thread["messages"][-1]["text"] == "in its thread"
    assert (await api.conversations_list(types="im"))["channels"][0]["id"] == chat
    world.scopes.remove("chat:write")
    error = await refusal(SlackApiError, api.chat_postMessage(channel=chat, text="x"))
    assert (error.response["error"], error.response["needed"]) == ("missing_scope", "chat:write")
    await client.close()
    return world


async def with_discord_py() -> World:
    world = Discord()
    await world.start()
    discord.http.Route.BASE = world.url + world.path
    discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = URL(world.url.replace("http", "ws"))
    intents = discord.Intents(guild_messages=True, dm_messages=True)
    async with discord.Client(intents=intents) as stranger:
        await refusal(discord.LoginFailure, stranger.login("wrong"))

    quiet = discord.AllowedMentions(everyone=False, users=False, roles=False, replied_user=False)
    client = discord.Client(intents=intents, allowed_mentions=quiet, guild_ready_timeout=0.1)

    async def next_event(kind: str, cause: Awaitable[Any]) -> Any:
        return (await asyncio.gather(client.wait_for(kind), cause))[0]

    async with client:
        await client.login(world.token)
        running = asyncio.create_task(client.connect())
        await client.wait_until_ready()
        assert (await client.http.get_bot_gateway())[1].startswith("ws://")
        message = await next_event("message", say(world, "hello"))
        assert (message.content, str(message.author.id)) == ("hello", world.people["ann"])
        chat = await client.create_dm(message.author)
        assert chat.id == message.channel.id
        assert isinstance(await client.fetch_channel(chat.id), discord.DMChannel)
        await chat.typing()

        view = discord.ui.View().add_item(discord.ui.Button(label="Allow", custom_id="allow"))
        world.limits = 1
        sent = await chat.send("Run?", view=view, suppress_embeds=True)
        assert world.refusals == 1 and world.sent[0].buttons == ["allow"]
        press = await next_event("interaction", world.press("ann", str(sent.id), "allow"))
        assert (press.data["custom_id"], press.message.id) == ("allow", sent.id)
        await press.response.defer()
        assert not world.unanswered
        await sent.edit(content="Done", view=None, suppress=True)
        assert (world.sent[0].text, world.sent[0].buttons) == ("Done", [])
        # More than one bucket holds, which the library paces by the headers.
        for number in range(7):
            await chat.send(str(number), suppress_embeds=True)
        history = [it.content async for it in chat.history(limit=7)]
        assert history[::-1] == [str(number) for number in range(7)]
        assert [it.id async for it in chat.history(before=sent)] == [message.id]
        assert (await client.http.get_active_threads(GUILD))["threads"] == []

        async def say_during_a_drop() -> None:
            await world.drop()
            await say(world, "missed")

        assert (await next_event("message", say_during_a_drop())).content == "missed"
        assert (world.identifies, world.resumes) == (1, 1)
        await world.refresh()
        await until(lambda: world.identifies == 2)
    await running
    return world


async def main() -> None:
    trial = {
        "telegram": with_python_telegram_bot,
        "slack": with_slack_sdk,
        "discord": with_discord_py,
    }[sys.argv[1]]
    world = await asyncio.wait_for(trial(), PATIENCE)
    assert world.faults == [] and world.typing == 1, world.faults
    print("faithful")


if __name__ == "__main__":
    asyncio.run(main())
