// Trades the secret of a link for a token, and the screens for those who have none.

import { field, make } from "./dom.js";
import { Failure } from "./link.js";
import { messageOf } from "./notices.js";

/**
 * @param {string} code
 * @param {string} name
 * @returns {Promise<{token: string, grant: Grant}>}
 */
export async function redeem(code, name) {
  const headers = { "content-type": "application/json" };
  const request = { method: "POST", headers, body: JSON.stringify({ code, name }) };
  const response = await fetch("/redeem", request).catch(() => {
    throw new Failure("offline", "The server cannot be reached.");
  });
  const isJson = response.headers.get("content-type") === "application/json";
  const reply = isJson ? await response.json() : { message: await response.text() };
  if (!response.ok) throw new Failure(reply.code, reply.message || "The server is away.");
  return reply;
}

function kindOfDevice() {
  const kinds = ["iPhone", "iPad", "Android", "Windows", "Mac", "Linux"];
  return kinds.find((kind) => navigator.userAgent.includes(kind)) ?? "browser";
}

/**
 * @param {string} title
 * @param {import("./dom.js").Child[]} body
 */
export function plainScreen(title, ...body) {
  const icon = make("img", { src: "/icon.svg", alt: "", width: 56, height: 56 });
  return make("section", { class: "plain" }, icon, make("h1", {}, title), ...body);
}

/**
 * It takes a tap, so that a preview of the link cannot use up its code.
 * @param {{code: string, notice: string, onPaired: (token: string) => void}} options
 */
export function pairingScreen({ code, notice, onPaired }) {
  const codeInput = make("input", {
    value: code,
    required: true,
    autocomplete: "off",
    autocapitalize: "none",
    spellcheck: "false",
    placeholder: "xxxx-xxxx-xxxx-xxxx",
  });
  const nameInput = make("input", { value: kindOfDevice(), maxlength: 40, autocomplete: "off" });
  const problem = make("p", { class: "problem", role: "alert" }, notice);
  const submit = make("button", { class: "primary" }, "Pair");
  const form = make("form", {}, field("Code", codeInput), field("This device's name", nameInput));
  form.append(problem, submit);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      // A whole link may have been pasted.
      const typed = codeInput.value.split("#pair=").pop() ?? "";
      const { token, grant } = await redeem(typed, nameInput.value);
      if (grant.access !== "device") throw new Error("That is no pairing code.");
      onPaired(token);
    } catch (error) {
      problem.textContent = messageOf(error);
      submit.disabled = false;
    }
  });
  const help = code
    ? make("p", {}, "It will be able to see, prompt and start your sessions.")
    : make("p", {}, "Run ", make("code", {}, "agents web pair"), " where your agents run.");
  return plainScreen("Pair this device", help, form);
}
