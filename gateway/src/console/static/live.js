// The live view: draws the session's tab, and sends the owner's mouse, keys and pastes to it.

/** @template {HTMLElement} T @param {string} id @param {new () => T} kind @returns {T} */
function part(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`the page lacks #${id}`);
  return element;
}

const screen = part("live-screen", HTMLCanvasElement);
/** Takes the keyboard on the canvas's behalf. As a password field, it keeps a phone from learning what is typed. */
const keys = part("live-keys", HTMLInputElement);
const address = part("live-url", HTMLInputElement);
const dialog = part("live-dialog", HTMLFormElement);
const status = part("live-status", HTMLElement);

// A socket cannot have headers, so the console's key goes as a protocol.
const socket = new WebSocket(
  `${part("live", HTMLElement).dataset.socket}?width=${screen.clientWidth}&height=${Math.round(innerHeight * 0.7)}`,
  ["live", localStorage.getItem("chaperone-key") ?? "none"],
);
/** The page's width in its own pixels. */
let pageWidth = screen.width;

/** @param {object} message */
function send(message) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}

/** @param {{picture: string | null, width: number, url: string, dialog: string | null}} view */
async function show(view) {
  if (document.activeElement !== address) address.value = view.url;
  dialog.hidden = view.dialog === null;
  part("live-message", HTMLElement).textContent = view.dialog;
  if (view.picture === null) return;
  const picture = await createImageBitmap(new Blob([Uint8Array.from(atob(view.picture), (it) => it.charCodeAt(0))]));
  [screen.width, screen.height, pageWidth] = [picture.width, picture.height, view.width];
  screen.getContext("2d")?.drawImage(picture, 0, 0);
  status.textContent = "Live. Click the page to type in it.";
}

/** @param {MouseEvent} event */
function placeOf(event) {
  const box = screen.getBoundingClientRect();
  const scale = pageWidth / box.width;
  return { x: (event.clientX - box.left) * scale, y: (event.clientY - box.top) * scale };
}

/** @param {MouseEvent | KeyboardEvent} event */
function modifiersOf({ altKey, ctrlKey, metaKey, shiftKey }) {
  // The Command key of a Mac does here what Control does in the gateway's browser.
  return (altKey ? 1 : 0) | (ctrlKey || metaKey ? 2 : 0) | (shiftKey ? 8 : 0);
}

/** A tap arrives as these too. @param {"down" | "move" | "up"} phase @param {MouseEvent} event */
function sendMouse(phase, event) {
  event.preventDefault();
  if (phase === "down") keys.focus({ preventScroll: true });
  send({
    type: "mouse",
    phase,
    ...placeOf(event),
    buttons: event.buttons & 1,
    clicks: event.detail,
    modifiers: modifiersOf(event),
  });
}

/** @param {"down" | "up"} phase @param {KeyboardEvent} event */
function sendKey(phase, event) {
  const { key, code, keyCode } = event;
  if (key === "F6") return address.focus();
  const isPaste = (event.ctrlKey || event.metaKey) && key.toLowerCase() === "v";
  const isComposed =
    event.isComposing ||
    keyCode === 229 ||
    key === "Dead" ||
    event.getModifierState("AltGraph") ||
    (event.altKey && key.length === 1);
  // These come back as text, through `input`.
  if (isPaste || isComposed) return;
  event.preventDefault();
  send({ type: "key", phase, key, code, keyCode, modifiers: modifiersOf(event) });
}

function sendTyped() {
  if (keys.value) send({ type: "text", text: keys.value });
  keys.value = "";
}

let drawn = Promise.resolve();
socket.addEventListener("message", ({ data }) => {
  drawn = drawn.then(() => show(JSON.parse(data)));
});
socket.addEventListener("close", () => {
  status.textContent = "The live view has ended. Reload this page to go on.";
});

screen.addEventListener("mousedown", (event) => sendMouse("down", event));
screen.addEventListener("mousemove", (event) => sendMouse("move", event));
screen.addEventListener("mouseup", (event) => sendMouse("up", event));
screen.addEventListener("wheel", (event) => {
  event.preventDefault();
  send({ type: "wheel", ...placeOf(event), deltaX: event.deltaX, deltaY: event.deltaY });
});
screen.addEventListener("pointermove", (event) => {
  const scale = -pageWidth / screen.clientWidth;
  if (event.pointerType === "touch")
    send({ type: "wheel", ...placeOf(event), deltaX: event.movementX * scale, deltaY: event.movementY * scale });
});

keys.addEventListener("keydown", (event) => sendKey("down", event));
keys.addEventListener("keyup", (event) => sendKey("up", event));
keys.addEventListener("input", (event) => /** @type {InputEvent} */ (event).isComposing || sendTyped());
keys.addEventListener("compositionend", sendTyped);
keys.addEventListener("paste", (event) => {
  event.preventDefault();
  send({ type: "text", text: event.clipboardData?.getData("text") ?? "" });
});

part("live-back", HTMLElement).addEventListener("click", () => send({ type: "back" }));
part("live-reload", HTMLElement).addEventListener("click", () => send({ type: "reload" }));
part("live-keyboard", HTMLElement).addEventListener("click", () => keys.focus({ preventScroll: true }));
part("steer", HTMLFormElement).addEventListener("submit", (event) => {
  event.preventDefault();
  send({ type: "open", url: address.value });
  keys.focus({ preventScroll: true });
});
dialog.addEventListener("submit", (event) => {
  event.preventDefault();
  send({
    type: "dialog",
    accept: event.submitter?.getAttribute("value") === "accept",
    text: new FormData(dialog).get("text") || null,
  });
  dialog.reset();
});

export {};
