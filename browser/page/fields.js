// Gets fields ready for real input, and reads back what they hold.

/** Types that take no typed text: their value is set, as their own pickers do. */
const PICKED_TYPES = /^(date|time|datetime-local|month|week|color|range)$/;

/** The text that is on its way to a field, and how many callbacks the page had asked for before. */
let expectedText = /** @type {{field: Element, text: string, callbacks: number} | null} */ (null);

/** The field that an element stands for: a label's control, or the one field inside a wrapper.
 * @param {Element} element @param {(element: Element) => boolean} isWanted */
function fieldFor(element, isWanted) {
  if (isWanted(element)) return element;
  if (element instanceof HTMLLabelElement && element.control) return element.control;
  const inside = controlsIn(element).filter(isWanted);
  const [only, another] = inside.length > 1 ? inside.filter(isShown) : inside;
  return only && !another ? only : element;
}

/** @param {Element} element */
function takesText(element) {
  return isTextField(element) || (element instanceof HTMLElement && element.isContentEditable);
}

/** Focuses a field and selects what the coming text replaces.
 * @param {{ref: number, text: string, replace: boolean}} request @returns {object} */
function beginTyping({ ref, text, replace }) {
  const field = /** @type {HTMLElement} */ (fieldFor(elementOf(ref), takesText));
  refuseSecretField(field);
  if (!takesText(field))
    throw unusable(field, field instanceof HTMLSelectElement ? "takes `select`, not text" : "takes no text");
  if (isDisabled(field)) throw unusable(field, "is disabled");
  if (matchesCss(field, "input[readonly], textarea[readonly], [aria-readonly=true]"))
    throw unusable(field, "is read-only");
  if (!field.checkVisibility({ visibilityProperty: true })) throw unusable(field, "is not visible");
  if (field instanceof HTMLInputElement && /[\r\n]/.test(text))
    throw unusable(field, "holds a single line; to submit it, `press Enter`");
  const [before, control] = [rawValue(field), controlOf(field)];
  if (!replace) watchInput();
  const expected = replace ? { field, text, callbacks: callbacksOfPage() } : null;
  const host = /** @type {HTMLElement} */ (nearest(field, isEditingHost) ?? field);
  host.focus();
  // A chip input hands the focus on to a field beside it.
  const heir = focusedElement();
  const isBeside = host.parentElement && isInside(heir, host.parentElement) && !isInside(heir, host);
  if (heir && isBeside && isTextField(heir)) {
    return beginTyping({ ref: refOf(heir), text, replace });
  }
  if (!isInside(focusedElement(), host)) throw unusable(field, "does not take focus; a dialog may be open");
  const isPicked = field instanceof HTMLInputElement && PICKED_TYPES.test(field.type);
  if (isPicked) setPickedValue(field, text);
  else if (replace && isTextField(field)) field.select();
  else if (isTextField(field)) getSelection()?.modify("move", "forward", "documentboundary");
  else {
    getSelection()?.selectAllChildren(field);
    if (!replace) getSelection()?.collapseToEnd();
  }
  expectedText = expected;
  return {
    ref: refOf(field),
    control,
    before,
    isPicked,
    isRich: !isTextField(field),
    isEditor: editorAround(field) !== null,
    isSecret: secretKind(field) !== undefined,
  };
}

/** @param {HTMLInputElement} field @param {string} text */
function setPickedValue(field, text) {
  const trial = /** @type {HTMLInputElement} */ (field.cloneNode());
  trial.value = text;
  // A colour or a slider makes up a value of its own, where the others go blank.
  const isTaken = /^(color|range)$/.test(field.type) ? trial.value === text.toLowerCase() : !text || trial.value !== "";
  if (!isTaken) throw unusable(field, `takes a ${formatOf(field)}`);
  field.value = text;
  announceChange(field);
}

/** @param {HTMLInputElement} field */
function formatOf({ type, min, max, step }) {
  if (type === "range") return `number from ${min || 0} to ${max || 100}, in steps of ${step || 1}`;
  /** @type {Record<string, string>} */
  const examples = { date: "2030-01-31", time: "14:30", month: "2030-01", week: "2030-W05", color: "#ff8800" };
  return `${type} written like ${examples[type] ?? "2030-01-31T14:30"}`;
}

/** @param {Element} field */
function announceChange(field) {
  hasReacted = true;
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

/** Reads a fill back unasked, which saves a round trip. A page that has set a timer or asked for a frame is left to be asked. */
function confirmTexts() {
  listenFirst("input", async () => {
    if (!expectedText) return;
    const { field, text, callbacks } = expectedText;
    expectedText = null;
    await queuedTasks();
    const isHeld = field.isConnected && isTextField(field) && field.value === text;
    if (isHeld && callbacksOfPage() === callbacks) tellGateway({ hasLanded: true });
  });
}

/** What a field holds after typing. An editor may have replaced its node, and moved the focus along.
 * @param {{ref: number}} request */
async function typedValue({ ref }) {
  expectedText = null;
  await queuedTasks();
  const field = elementsByRef.get(ref)?.deref();
  const current = field?.isConnected ? field : focusedElement();
  const editor = current && editorAround(current);
  if (editor) return renderedText(editor);
  return !current ? "" : isTextField(current) ? current.value : /** @type {HTMLElement} */ (current).innerText;
}

/** @param {{ref: number}} request */
function focusOn({ ref }) {
  const element = /** @type {HTMLElement} */ (elementOf(ref));
  const control = controlOf(element);
  watchChanges();
  element.focus();
  if (!isInside(focusedElement(), element)) throw unusable(element, "does not take focus");
  return control;
}

/** What a key would go to: a child frame, or a control. Enter in a field presses its form's default button.
 * @param {{key: string}} request */
function keyTarget({ key }) {
  const focused = focusedElement() ?? document.documentElement;
  if (isFrame(focused)) return { frame: frameIds.get(focused) ?? "" };
  expectedPress = null;
  if (!/^(Tab|Enter|Escape)$/.test(key)) refuseSecretField(focused);
  watchInput();
  const form = key === "Enter" && focused instanceof HTMLInputElement && !isSubmitButton(focused) ? focused.form : null;
  const button = form && fieldsOf(form).find(isSubmitButton);
  const isActive = button || isControl(focused) || focused.hasAttribute("tabindex");
  const control = isActive ? controlOf(button || focused) : { role: "page", name: "" };
  const holds = `${secretKind(focused) ? "" : rawValue(focused)}\n${getSelection()}`;
  return { control, isEditing: takesText(focused), holds };
}

/** The file input that an element stands for, if there is one.
 * @param {{ref: number}} request */
function fileInput({ ref }) {
  const input = fieldFor(elementOf(ref), (it) => matchesCss(it, "input[type=file]"));
  if (!(input instanceof HTMLInputElement) || input.type !== "file") return null;
  if (isDisabled(input)) throw unusable(input, "is disabled");
  watchChanges();
  return { ref: refOf(input), control: controlOf(input), isMultiple: input.multiple };
}
