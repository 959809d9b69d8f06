// Keeps a page that the gateway rendered up to date, and sends its forms. It builds no markup of its own.

const REFRESH_MS = 1000;
const PICTURE_MS = 1500;
/** How long a button that allows something must have stood still and in view before it can be pressed. */
const ARMING_MS = 700;
const KEY = "chaperone-key";

/**
 * @param {string} selector
 * @param {ParentNode} root
 */
const all = (selector, root = document) => /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);
/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Each live region as the gateway last sent it. */
const sent = new Map(all("[data-live]").map((region) => [region.id, region.innerHTML]));
let refreshes = 0;

async function refresh() {
  const number = ++refreshes;
  const response = await fetch(location.href).catch(() => null);
  const html = await response?.text().catch(() => null);
  if (number !== refreshes) return;
  if (response?.status === 401) return location.reload();
  const before = places();
  document.body.classList.toggle("offline", !response?.ok);
  if (response?.ok && html) update(new DOMParser().parseFromString(html, "text/html"));
  showTimes();
  if (places() !== before || all("[data-guarded]").some((button) => !known.has(button))) rearm();
}

/** @param {Document} fresh */
function update(fresh) {
  document.title = fresh.title;
  for (const region of all("[data-live]")) {
    const next = fresh.getElementById(region.id);
    if (!next) return location.reload();
    if (sent.get(region.id) !== next.innerHTML) replace(region, next);
  }
}

/**
 * @param {HTMLElement} region
 * @param {HTMLElement} next
 */
function replace(region, next) {
  sent.set(region.id, next.innerHTML);
  const focused = region.contains(document.activeElement) ? document.activeElement?.id : undefined;
  for (const screen of all("[data-picture]", next)) {
    const old = all("[data-picture]", region).find((it) => it.dataset.picture === screen.dataset.picture);
    if (old) screen.replaceWith(old);
  }
  region.replaceChildren(...next.childNodes);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

// A press that was meant for something else must not land on a button that has just appeared or moved.

/** @type {WeakSet<HTMLElement>} */
const known = new WeakSet();
let arming = 0;

function places() {
  return all("[data-guarded]")
    .map((button) => `${button.id} ${button.getBoundingClientRect().top}`)
    .join();
}

function rearm() {
  const buttons = all("[data-guarded]");
  clearTimeout(arming);
  for (const button of buttons) {
    known.add(button);
    button.toggleAttribute("disabled", true);
  }
  if (document.hidden) return;
  arming = setTimeout(() => {
    for (const button of buttons) button.removeAttribute("disabled");
  }, ARMING_MS);
}

/** @param {SubmitEvent} event */
async function send(event) {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  try {
    const response = await fetch(form.action, {
      method: "POST",
      headers: { "x-console-key": localStorage.getItem(KEY) ?? "" },
      body: JSON.stringify(Object.fromEntries(new FormData(form, event.submitter))),
    });
    const answer = await response.json().catch(() => ({}));
    if (answer.key) {
      localStorage.setItem(KEY, answer.key);
      return location.replace(/^\?next=(\/console\/[\w/]+)$/.exec(location.search)?.[1] ?? "/console/approvals");
    }
    if (answer.next) return location.assign(answer.next);
    toast(answer.detail ?? "");
    if (response.ok) form.reset();
  } catch {
    toast("the gateway did not answer; check whether this took effect");
  } finally {
    form.ariaBusy = null;
  }
  if (sent.size > 0) await refresh();
}

let toasting = 0;

/** @param {string} text */
function toast(text) {
  document.getElementById("toast")?.replaceChildren(text);
  clearTimeout(toasting);
  if (text) toasting = setTimeout(toast, 8000, "");
}

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function showTimes() {
  for (const element of document.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    if (Number.isNaN(time.getTime())) continue;
    const isToday = time.toDateString() === new Date().toDateString();
    const text = "countdown" in element.dataset ? countdown(time) : (isToday ? clock : calendar).format(time);
    if (element.textContent !== text) element.textContent = text;
  }
}

/** @param {Date} time */
function countdown(time) {
  const minutes = Math.round((time.getTime() - Date.now()) / 60_000);
  if (minutes < 1) return "in a moment";
  return minutes < 120 ? `in ${minutes} min` : `in ${Math.round(minutes / 60)} h`;
}

/** One at a time, and swapped in only once decoded, so that a picture neither flickers nor piles up requests. */
async function showPictures() {
  for (const screen of document.hidden ? [] : all("[data-picture]")) {
    const image = new Image();
    image.alt = "The session's page, with secrets covered";
    image.src = `${screen.dataset.picture}?${Date.now()}`;
    const isLoaded = await image.decode().then(
      () => true,
      () => false,
    );
    screen.classList.toggle("stale", !isLoaded);
    if (isLoaded) screen.replaceChildren(image);
  }
}

/** @param {KeyboardEvent} event */
function moveBetweenSteps(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const steps = all(".step");
  const at = steps.findIndex((step) => step.contains(document.activeElement));
  const failed = [...steps.slice(at + 1), ...steps].find((step) => step.classList.contains("failed"));
  const next = { j: steps[at + 1], k: steps[at - 1], f: failed }[event.key];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "center" });
}

/** Takes the link's secret out of the address bar, and offers the button that uses it up. */
function offerSignIn() {
  const secret = document.querySelector("#sign-in input");
  if (!(secret instanceof HTMLInputElement) || !location.hash) return;
  secret.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname + location.search);
  document.getElementById("no-link")?.remove();
  secret.form?.removeAttribute("hidden");
  secret.form?.querySelector("button")?.focus();
}

/**
 * @param {() => Promise<void>} work
 * @param {number} pauseMs
 */
async function repeat(work, pauseMs) {
  for (;;) {
    await work();
    await sleep(document.hidden ? pauseMs * 5 : pauseMs);
  }
}

/** In the trace, only the count of approvals and the switch can change. */
const isLive = all("main [data-live]:not(#notices)").length > 0;

document.addEventListener("submit", send);
document.addEventListener("keydown", moveBetweenSteps);
document.addEventListener("visibilitychange", rearm);
addEventListener("focus", rearm);
addEventListener("hashchange", offerSignIn);
offerSignIn();
showTimes();
rearm();
if (sent.size > 0) repeat(refresh, isLive ? REFRESH_MS : REFRESH_MS * 5);
repeat(showPictures, PICTURE_MS);

export {};
