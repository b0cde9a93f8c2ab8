// Keeps a copy of the page's own files for when there is no network, and opens a session when its
// notification is tapped. No session's content and no token ever passes through here.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const CACHE = "page";

/** @param {Request} request */
async function fromNetworkOrCache(request) {
  // The rest of its address may be a secret.
  const path = new URL(request.url).pathname;
  const cache = await caches.open(CACHE);
  const response = await fetch(request).catch(() => Response.error());
  if (response.ok) await cache.put(path, response.clone());
  // A proxy answers with a server error while the tunnel behind it is down.
  const isAway = response.type === "error" || response.status >= 500;
  return (isAway && (await cache.match(path))) || response;
}

/** @param {string} address */
async function show(address) {
  const [page] = await worker.clients.matchAll({ type: "window" });
  if (!page) return worker.clients.openWindow(`/${address}`);
  await page.focus();
  return page.navigate(`/${address}`);
}

worker.addEventListener("install", () => worker.skipWaiting());
worker.addEventListener("activate", (event) => event.waitUntil(worker.clients.claim()));
worker.addEventListener("fetch", (event) => {
  if (event.request.method === "GET") event.respondWith(fromNetworkOrCache(event.request));
});
worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(show(event.notification.tag));
});
