// Secret fields, tracked from the start of the document. Once secret, always secret.

/** @typedef {"password" | "payment"} SecretKind */

const secretFields = /** @type {WeakMap<Element, SecretKind>} */ (new WeakMap());
/** The values that the gateway has been told of. */
const reportedSecrets = /** @type {Set<string>} */ (new Set());
/** Fields judged plain. Labels are costly to read, so this holds until a field or the set of labels changes. */
let plainFields = new WeakSet();
let labelCount = 0;
/** The kinds of secret field that take input. An agent's input always follows a call that sets this; the owner's does not. */
let typableSecrets = /** @type {SecretKind[]} */ (["password", "payment"]);
/** What was last typed into each field. A page may take a field away as soon as it has been filled. */
const typedValues = /** @type {Map<HTMLInputElement, string>} */ (new Map());

/** Those that a person could have seen or typed, without white space. */
const shownSecrets = /** @type {Set<string>} */ (new Set());

const PASSWORD_WORDS = new RegExp(SETTINGS.passwordField);
const PAYMENT_WORDS = new RegExp(SETTINGS.paymentField);

const secretWatcher = new MutationObserver((changes) => {
  for (const { target, attributeName, oldValue } of changes) {
    const field = /** @type {Element} */ (target);
    plainFields.delete(field);
    if (attributeName === "type" && oldValue?.toLowerCase() === "password") secretFields.set(field, "password");
  }
});

/** @param {Document | ShadowRoot} scope */
function trackSecretsIn(scope) {
  const attributeFilter = ["type", "autocomplete", "name", "placeholder", "aria-label"];
  secretWatcher.observe(scope, { subtree: true, attributeFilter, attributeOldValue: true });
}

/** @param {Element | null} element @returns {SecretKind | undefined} */
function secretKind(element) {
  if (!element || !(isTextField(element) || element instanceof HTMLSelectElement)) return undefined;
  const known = secretFields.get(element);
  if (known || plainFields.has(element)) return known;
  // Marked first: reading a label may come back to this field.
  plainFields.add(element);
  const kind = judgeField(element);
  if (kind) secretFields.set(element, kind);
  return kind;
}

/** @param {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} field @returns {SecretKind | undefined} */
function judgeField(field) {
  const autocomplete = field.getAttribute("autocomplete") ?? "";
  const labels = [
    field.name,
    field.id,
    field.getAttribute("placeholder"),
    nameOf(field) || columnHeading(field) || precedingText(field) || followingText(field),
  ];
  const phrases = labels.flatMap((label) => (label && label.length <= 80 ? asWords(label) : []));
  if (/cc-(number|csc|exp)/i.test(autocomplete) || phrases.some((it) => PAYMENT_WORDS.test(it))) return "payment";
  const isMasked =
    field.type === "password" ||
    /disc|circle|square/.test(getComputedStyle(field).getPropertyValue("-webkit-text-security"));
  if (isMasked || isCodeBox(field) || /password|one-time-code/i.test(autocomplete)) return "password";
  // "Enter your email to reset your password" labels no password.
  const mayHoldOne = !/^(email|search|select.*)$/.test(field.type) && !/username|email/.test(autocomplete);
  return mayHoldOne && phrases.some((it) => PASSWORD_WORDS.test(it) && !/ (hint|search) /.test(it))
    ? "password"
    : undefined;
}

/** The text just before a field that has no label, which people read as one.
 * @param {Element} field */
function precedingText(field) {
  /** @type {Node | null} */
  let node = field;
  for (let level = 0; node && level < 3; level++, node = node.parentNode) {
    for (let before = node.previousSibling; before; before = before.previousSibling) {
      if (before instanceof Element && (isField(before) || before.querySelector("input, select, textarea, a, button")))
        return "";
      if (before instanceof Element && before.matches("h1, h2, h3, a, button, script, style")) return "";
      const text = before instanceof Comment ? "" : before.textContent?.trim();
      if (text) return text;
    }
  }
  return "";
}

/** The heading of a field's column, in a table whose first row has no field of its own.
 * @param {Element} field */
function columnHeading(field) {
  const cell = field.closest("td");
  const top = cell?.closest("table")?.rows[0];
  return cell && top && !top.querySelector("input, select, textarea") && top.cells.length > 1
    ? (top.cells[cell.cellIndex]?.textContent?.trim() ?? "")
    : "";
}

/** A label may float above its field, and come after it in the markup.
 * @param {Element} field */
function followingText(field) {
  const next = field.nextElementSibling;
  return next?.matches("span, label:not([for])") && !next.nextElementSibling?.matches("input")
    ? (next.textContent?.trim() ?? "")
    : "";
}

/** Elements that each show a piece of a secret, as a row of boxes shows a code. No piece would be known by itself. */
function secretPieces() {
  const pieces = /** @type {Set<Element>} */ (new Set());
  const whole = shownSecrets.size > 0 ? (document.body?.textContent?.replace(/\s/g, "") ?? "") : "";
  const echoed = [...shownSecrets].filter((secret) => whole.includes(secret));
  if (echoed.length === 0) return pieces;
  const starts = echoed.flatMap((secret) => [...whole.matchAll(new RegExp(secret.replace(/\W/g, "\\$&"), "g"))]);
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let from = 0, to = 0; walker.nextNode(); from = to) {
    const { textContent, parentElement } = walker.currentNode;
    to = from + (textContent ?? "").replace(/\s/g, "").length;
    const isPiece =
      to > from &&
      starts.some(({ index, 0: secret }) => from >= index && to <= index + secret.length && to - from < secret.length);
    if (isPiece && parentElement && !parentElement.firstElementChild) pieces.add(parentElement);
  }
  return pieces;
}

/** @param {string} label */
function asWords(label) {
  const spaced = label.replace(/([\p{Ll}\d])(\p{Lu})/gu, "$1 $2").toLowerCase();
  return ` ${spaced.replace(/[^\p{L}\p{M}\p{N}]+/gu, " ").trim()} `;
}

/** The secret values that the gateway does not know yet, so that it can mask them wherever they are echoed. */
function newSecrets() {
  const labels = document.getElementsByTagName("label").length;
  if (labels !== labelCount) [plainFields, labelCount] = [new WeakSet(), labels];
  const found = takeTypedSecrets();
  for (const field of /** @type {HTMLInputElement[]} */ (queryAll("input, textarea", knownScopes()))) {
    if (!field.value && !field.defaultValue) continue;
    // A page may show a password by copying it into a plain field.
    if (field.value.length >= 6 && reportedSecrets.has(field.value) && !secretKind(field))
      secretFields.set(field, "password");
    if (!secretKind(field) && !isHiddenSecret(field)) continue;
    const values = [field.value, field.defaultValue].filter((value) => value && !reportedSecrets.has(value));
    for (const value of values) reportedSecrets.add(value);
    if (field.type !== "hidden") values.forEach(noteShown);
    found.push(...values);
  }
  return found;
}

function takeTypedSecrets() {
  const values = [...typedValues.values()];
  typedValues.clear();
  // A code may be spread over a row of boxes.
  const typed = [...values, values.filter((value) => value.length === 1).join("")].filter(Boolean);
  typed.forEach(noteShown);
  return typed;
}

/** @param {string} secret */
function noteShown(secret) {
  if (secret.length >= 4) shownSecrets.add(secret.replace(/\s/g, ""));
}

/** @param {Element} field */
function isCodeBox(field) {
  const row = field.parentElement?.parentElement;
  return field.getAttribute("maxlength") === "1" && (row?.querySelectorAll("input[maxlength='1']").length ?? 0) >= 4;
}

/** @param {HTMLInputElement} field */
function isHiddenSecret(field) {
  if (field.type !== "hidden" || field.value.length < 8) return false;
  const name = asWords(field.name);
  return PASSWORD_WORDS.test(name) || PAYMENT_WORDS.test(name) || /(token|nonce|csrf) $/.test(name);
}

/** @param {Element | null} element */
function isOffLimits(element) {
  const kind = secretKind(element);
  return kind !== undefined && !typableSecrets.includes(kind);
}

/** @param {Element | null} element */
function refuseSecretField(element) {
  if (isOffLimits(element)) throw new Refusal("secret_field", /** @type {string} */ (secretKind(element)));
}

/** The backstop behind each command's own check: focus can move in the middle of typing. */
function guardSecretFields() {
  trackSecretsIn(document);
  for (const type of ["beforeinput", "paste", "drop", "copy", "cut", "dragstart"]) {
    const takesOut = /copy|cut|dragstart/.test(type);
    listenFirst(type, (event) => {
      const field = type.startsWith("dr") ? /** @type {Element} */ (event.composedPath()[0]) : focusedElement();
      if (takesOut ? secretKind(field) : isOffLimits(field)) swallow(event);
    });
  }
  listenFirst("input", () => {
    const field = focusedElement();
    if (field instanceof HTMLInputElement && secretKind(field)) typedValues.set(field, field.value);
  });
  // A frame that is removed may get no last word, so what was typed is told once the typing is over.
  for (const type of ["change", "submit"])
    listenFirst(type, () => [...typedValues.values()].some((value) => value.length > 1) && tellGateway({}));
  listenFirst("pagehide", () => tellGateway({}));
  listenFirst("DOMContentLoaded", () => document.querySelector("input[type=password]") && tellGateway({}));
}
