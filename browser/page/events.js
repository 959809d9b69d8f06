// This script runs before the page's own, so its listeners come first.

const listeners = /** @type {[string, (event: Event) => void][]} */ ([]);
/** The document's root when they were last attached. */
let listenedRoot = /** @type {Element | null | undefined} */ (undefined);

/** @param {string} type @param {(event: Event) => unknown} listener */
function listenFirst(type, listener) {
  listeners.push([type, (event) => void (event.isTrusted && listener(event))]);
}

/** Safe to repeat, and needs to be: `document.open` removes every listener, and the root with them. */
function attachListeners() {
  if (listenedRoot === document.documentElement) return;
  listenedRoot = document.documentElement;
  for (const [type, listener] of listeners) addEventListener(type, listener, { capture: true });
}

/** @param {Event} event */
function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** Sends a message that the gateway did not ask for, with any new secrets.
 * @param {object} message */
function tellGateway(message) {
  const whole = { ...message, secrets: newSecrets() };
  if (whole.secrets.length > 0 || Object.keys(message).length > 0) chaperoneTell(JSON.stringify(whole));
}
