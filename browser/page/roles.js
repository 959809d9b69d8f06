// Roles and states, as Chromium's accessibility tree gives them.

const CONTROL_ROLES = new Set(
  `button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio option radio searchbox slider
   spinbutton switch tab textbox treeitem`.split(/\s+/),
);
const CHECKABLE_ROLES = new Set(["checkbox", "radio", "switch", "menuitemcheckbox", "menuitemradio"]);

/** @type {Record<string, string>} */
const INPUT_ROLES = {
  button: "button",
  checkbox: "checkbox",
  color: "button",
  file: "button",
  hidden: "",
  image: "button",
  number: "spinbutton",
  radio: "radio",
  range: "slider",
  reset: "button",
  search: "searchbox",
  submit: "button",
};

/** All that `roleOf` can give a role. */
const MAY_HAVE_ROLE =
  "[role], [contenteditable], body, a, area, button, summary, input, select, textarea, option, dialog, img, h1, h2, h3, h4, h5, h6";

/** The element's role, or "" where it has none that matters here.
 * @param {Element} element */
function roleOf(element) {
  const declared = element.getAttribute("role")?.trim().split(/\s+/)[0]?.toLowerCase();
  if (declared === undefined || declared === "") return nativeRole(element);
  // An editor may call its paragraphs "document". To an agent they are places to type.
  if (!CONTROL_ROLES.has(declared) && isEditingHost(element)) return "textbox";
  if (/^doc-(backlink|biblioref|glossref|noteref)$/.test(declared)) return "link";
  if (declared !== "none" && declared !== "presentation") return declared === "image" ? "img" : declared;
  // What can take focus keeps its role.
  const native = nativeRole(element);
  return CONTROL_ROLES.has(native) ? native : "";
}

/** @param {Element} element */
function nativeRole(element) {
  switch (element.localName) {
    case "a":
    case "area":
      return element.hasAttribute("href") || element.hasAttribute("xlink:href") || element.hasAttribute("onclick")
        ? "link"
        : "";
    case "button":
    case "summary":
      return "button";
    case "input": {
      const { type, list } = /** @type {HTMLInputElement} */ (element);
      return list && type !== "range" && type !== "color" ? "combobox" : (INPUT_ROLES[type] ?? "textbox");
    }
    case "select": {
      const { multiple, size } = /** @type {HTMLSelectElement} */ (element);
      return size > 1 || (multiple && size !== 1) ? "listbox" : "combobox";
    }
    case "textarea":
      return "textbox";
    case "option":
    case "dialog":
    case "img":
      return element.localName;
    case "h1":
    case "h2":
    case "h3":
    case "h4":
    case "h5":
    case "h6":
      return "heading";
    default:
      return isEditingHost(element) ? "textbox" : "";
  }
}

/** @param {Element} element */
function isEditingHost(element) {
  if (!element.hasAttribute("contenteditable") && element.localName !== "body") return false;
  return (
    element instanceof HTMLElement &&
    element.isContentEditable &&
    (element === document.body || !element.parentElement?.isContentEditable)
  );
}

/** @param {Element} element */
function isControl(element) {
  return CONTROL_ROLES.has(roleOf(element));
}

/** @param {Element | null} element @returns {element is HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} */
function isField(element) {
  return (
    element instanceof HTMLInputElement ||
    element instanceof HTMLTextAreaElement ||
    element instanceof HTMLSelectElement
  );
}

/** Whether the element is a native field whose value is text.
 * @param {Element | null} element @returns {element is HTMLInputElement | HTMLTextAreaElement} */
function isTextField(element) {
  if (element instanceof HTMLTextAreaElement) return true;
  return (
    element instanceof HTMLInputElement &&
    !/^(button|checkbox|file|hidden|image|radio|reset|submit)$/.test(element.type)
  );
}

/** @param {Element} element */
function isDisabled(element) {
  return matchesCss(element, ":disabled") || enclosing(element, "[aria-disabled=true]") !== null;
}

/** `undefined` where the element cannot be checked.
 * @param {Element} element @returns {boolean | "mixed" | undefined} */
function checkedState(element) {
  if (element instanceof HTMLInputElement && (element.type === "checkbox" || element.type === "radio")) {
    return element.indeterminate ? "mixed" : element.checked;
  }
  const state = element.getAttribute("aria-checked");
  if (state === null && !CHECKABLE_ROLES.has(roleOf(element))) return undefined;
  return state === "mixed" ? "mixed" : state === "true";
}

/** @param {Element} element @param {string} role */
function statesOf(element, role) {
  /** @param {string} name */
  const aria = (name) => element.getAttribute(`aria-${name}`);
  if (role === "heading") return [`level=${aria("level") ?? /^h(\d)$/.exec(element.localName)?.[1] ?? 2}`];
  // Most controls are links that have no state at all.
  if (role === "link" && !element.getAttributeNames().some((name) => name.startsWith("aria-")))
    return isDisabled(element) ? ["disabled"] : [];
  const states = [];
  if (element instanceof HTMLInputElement && /^(date|time|month|week|color|file)/.test(element.type)) {
    states.push(`type=${element.type}`);
  }
  const checked = role === "link" ? undefined : checkedState(element);
  if (checked) states.push(checked === "mixed" ? "checked=mixed" : "checked");
  const expanded =
    element.localName === "summary" ? String(element.parentElement?.hasAttribute("open")) : aria("expanded");
  if (expanded === "true" || expanded === "false") states.push(`expanded=${expanded}`);
  if (element.hasAttributes()) {
    for (const name of ["selected", "pressed", "invalid"]) if (aria(name) === "true") states.push(name);
    for (const name of ["required", "readonly"])
      if (element.hasAttribute(name) || aria(name) === "true") states.push(name);
  }
  if (isDisabled(element)) states.push("disabled");
  return states;
}

/** What a control holds. A secret field's value never leaves the page this way.
 * @param {Element} element */
function shownValue(element) {
  const value = rawValue(element);
  return value && secretKind(element) ? SETTINGS.mask : value;
}

/** @param {Element} element */
function rawValue(element) {
  if (element instanceof HTMLSelectElement)
    return [...element.selectedOptions].map((option) => option.label).join(", ");
  if (element instanceof HTMLInputElement && element.files)
    return [...element.files].map((file) => file.name).join(", ");
  if (isTextField(element)) return element.value;
  if (isEditingHost(element)) return /** @type {HTMLElement} */ (element).innerText.trim();
  const declared = element.getAttribute("aria-valuetext") ?? element.getAttribute("aria-valuenow");
  return declared ?? (/^(combobox|textbox|searchbox)$/.test(roleOf(element)) ? tidy(contentOf(element, element)) : "");
}
