// Viewers of one session, for web.py. Once its input ends, it prints the updates a second
// that each has had. The first one stalls: it goes on asking for frames, and reads none.

import { randomBytes } from "node:crypto";
import { request } from "node:http";

const [address, token, session, topic, count] = process.argv.slice(2);
const opening = [
  { type: "hello", version: 1, token },
  { type: "subscribe", session, topics: [topic] },
];
const ACK = { type: "ack" };

/** A text frame of under 64 KiB, with a mask of zeros. */
function frame(message) {
  const text = Buffer.from(JSON.stringify(message));
  const length = text.length < 126 ? [0x80 | text.length] : [0xfe, text.length >> 8, text.length];
  return Buffer.concat([Buffer.from([0x81, ...length, 0, 0, 0, 0]), text]);
}

function stall() {
  const headers = {
    connection: "upgrade",
    upgrade: "websocket",
    "sec-websocket-version": 13,
    "sec-websocket-key": randomBytes(16).toString("base64"),
  };
  const upgrade = request(`${address}/ws`, { headers }).end();
  upgrade.on("upgrade", (_, socket) => {
    socket.pause();
    for (const message of opening) socket.write(frame(message));
    // The replies fill the kernel's buffers, which would otherwise take minutes of frames.
    const ping = frame({ type: "ping", id: "x".repeat(60000) });
    for (let sent = 0; sent < 200; sent += 1) socket.write(ping);
    const asking = setInterval(() => socket.write(frame(ACK)), 20);
    // The gateway gives up on it in the end.
    socket.on("error", () => clearInterval(asking));
  });
}

function view() {
  const viewer = { updates: 0 };
  const socket = new WebSocket(`${address.replace("http", "ws")}/ws`);
  socket.onopen = () => {
    for (const message of opening) socket.send(JSON.stringify(message));
  };
  return new Promise((resolve) => {
    socket.onmessage = ({ data }) => {
      if (!data.includes(`"type":"${topic}"`)) return;
      viewer.updates += 1;
      if (data.endsWith('"ack":true}')) socket.send(JSON.stringify(ACK));
      resolve(viewer);
    };
  });
}

stall();
const viewers = await Promise.all(Array.from({ length: count - 1 }, view));
const began = performance.now();
console.log("ready");
process.stdin.resume().on("end", () => {
  const seconds = (performance.now() - began) / 1000;
  console.log(JSON.stringify(viewers.map(({ updates }) => updates / seconds)));
  process.exit(0);
});
