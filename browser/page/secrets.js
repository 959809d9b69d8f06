// Secret fields, tracked from the start of the document. Once secret, always secret.

/** @typedef {"password" | "payment"} SecretKind */

const secretFields = /** @type {WeakMap<Element, SecretKind>} */ (new WeakMap());
/** The values that the gateway has been told of. */
const reportedSecrets = /** @type {Set<string>} */ (new Set());
/** Fields judged plain. Labels are costly to read, so this holds until a field or a label changes. */
let plainFields = new WeakSet();
let labelTexts = "";
/** The kinds of secret field that take input. An agent's input always follows a call that sets this; the owner's does not. */
let typableSecrets = /** @type {SecretKind[]} */ (["password", "payment"]);
/** What was last typed into each field. A page may take a field away as soon as it has been filled. */
const typedValues = /** @type {Map<HTMLInputElement, string>} */ (new Map());

/** Those that a person could have seen or typed, without white space. */
const shownSecrets = /** @type {Set<string>} */ (new Set());

/** What the agent last typed into each field. Masking its pieces would tell the agent what stands next to them. */
const agentTexts = /** @type {Map<HTMLInputElement, string>} */ (new Map());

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

/** For judgements that no command asked for. A page that has just loaded may not have named its fields yet. */
function forgetPlainFields() {
  plainFields = new WeakSet();
}

/** The secret values that the gateway does not know yet, so that it can mask them wherever they are echoed. */
function newSecrets() {
  const { fields, labels } = currentCensus();
  if (labels !== labelTexts) [plainFields, labelTexts] = [new WeakSet(), labels];
  const found = takeTypedSecrets();
  for (const field of fields) {
    const held = field.value;
    // A page may show a password by copying it into a plain field.
    if (held.length >= 6 && reportedSecrets.has(held) && !secretKind(field)) secretFields.set(field, "password");
    const isKnownPlain = plainFields.has(field) && !secretFields.has(field) && field.type !== "hidden";
    if (isKnownPlain || (!held && !field.defaultValue)) continue;
    if (!secretKind(field) && !isHiddenSecret(field)) continue;
    const values = [held, field.defaultValue].filter((value) => value && !reportedSecrets.has(value));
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
  if (secret.length >= 4 && !agentTexts.values().some((it) => it === secret))
    shownSecrets.add(secret.replace(/\s/g, ""));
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
    if (!(field instanceof HTMLInputElement)) return;
    if (secretKind(field)) typedValues.set(field, field.value);
    // Only the owner may type into a payment field.
    if (!typableSecrets.includes("payment")) agentTexts.set(field, field.value);
  });
  // A frame that is removed may get no last word, so what was typed is told once the typing is over.
  for (const type of ["change", "submit"])
    listenFirst(type, () => [...typedValues.values()].some((value) => value.length > 1) && tellGateway({}));
  listenFirst("pagehide", () => tellGateway({}));
  listenFirst("DOMContentLoaded", () => document.querySelector("input[type=password]") && tellGateway({}));
}
