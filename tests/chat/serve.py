"""Runs one stand-in for a test: `serve.py KIND`.

It prints its settings as one line of JSON. Then each line that it reads is a call of a method of
its `World`, as `{"call": NAME, ...arguments}`, and it prints the result.
"""

from __future__ import annotations

import asyncio
import json
import sys

from mock_discord import Discord
from mock_slack import Slack
from mock_telegram import Telegram
from real_matrix import Matrix

WORLDS = {"telegram": Telegram, "slack": Slack, "discord": Discord, "matrix": Matrix}


async def main() -> None:
    world = WORLDS[sys.argv[1]]()
    await world.start()
    settings = {"url": world.url + world.path, "token": world.token, "group": world.group}
    print(json.dumps(settings | world.people), flush=True)
    while line := await asyncio.to_thread(sys.stdin.readline):
        arguments = json.loads(line)
        result = await getattr(world, arguments.pop("call"))(**arguments)
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    asyncio.run(main())
