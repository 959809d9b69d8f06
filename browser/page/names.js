// Accessible names, after the W3C's "Accessible Name and Description Computation" and Chromium's reading of it.

const NAMED_BY_CONTENT = new Set(
  "button checkbox heading link menuitem menuitemcheckbox menuitemradio option radio switch tab treeitem".split(" "),
);
const UNRENDERED_TAGS = new Set("script style noscript template head title desc defs datalist".split(" "));
/** Containers that lend no text to a control around them. */
const SILENT_ROLES = /^(menu|menubar|tree|group|listbox|dialog|tablist|toolbar|navigation|grid)$/;
const ICON_FONT = /material (icons|symbols)|google symbols/i;

/** @param {Element} element */
function nameOf(element, role = roleOf(element)) {
  return (
    tidy(labelledByText(element)) ||
    tidy(element.getAttribute("aria-label") ?? "") ||
    tidy(nativeName(element)) ||
    (NAMED_BY_CONTENT.has(role) && tidy(contentOf(element, element))) ||
    tidy(
      element.getAttribute("title") ||
        element.getAttribute("placeholder") ||
        element.getAttribute("aria-placeholder") ||
        "",
    )
  );
}

/** How replies speak of an element: `button "Save"`.
 * @param {Element} element */
function describe(element) {
  const role = roleOf(element);
  const name = nameOf(element, role) || (isField(element) ? "" : tidy(contentOf(element, element)));
  return { role: role || builtIn(element, "localName"), name };
}

/** @param {Element} element */
function labelledByText(element) {
  if (!element.hasAttribute("aria-labelledby")) return "";
  /** @param {Element} label */
  const labelText = (label) => {
    if (label === element) return label.getAttribute("aria-label") || nativeName(label) || contentOf(label, label);
    // A hidden label counts, with all that is in it.
    return label.checkVisibility() ? partOf(label, element) : label.getAttribute("aria-label") || textOf(label);
  };
  return referenced(element, "aria-labelledby").map(labelText).join(" ");
}

/** Each control's labels by scope, until this task ends. The `labels` property searches the whole scope for each control. */
const labelsByScope = /** @type {Map<Node, Map<Element | null, HTMLLabelElement[]>>} */ (new Map());

/** @param {Element} control */
function labelsOf(control) {
  const scope = /** @type {ParentNode} */ (control.getRootNode());
  let labels = labelsByScope.get(scope);
  if (!labels) {
    if (labelsByScope.size === 0) queueMicrotask(() => labelsByScope.clear());
    const all = scope === document ? document.getElementsByTagName("label") : scope.querySelectorAll("label");
    labels = Map.groupBy(all, (label) => label.control);
    labelsByScope.set(scope, labels);
  }
  return labels.get(control) ?? [];
}

/** The name that HTML itself gives: labels, `alt`, a button's value.
 * @param {Element} element @returns {string} */
function nativeName(element) {
  if (element.localName === "span" || element.localName === "a") return "";
  if (isField(element) || element instanceof HTMLButtonElement) {
    const text = labelsOf(element)
      .map((label) => label.getAttribute("aria-label") || contentOf(label, element))
      .join(" ");
    if (text.trim()) return text;
  }
  if (element instanceof HTMLInputElement) {
    const given = element.getAttribute("value");
    if (element.type === "image") return element.alt || given || element.title || "Submit";
    /** @type {Record<string, string>} */
    const defaults = { submit: "Submit", reset: "Reset", button: "" };
    return element.type === "file"
      ? "Choose File"
      : element.type in defaults
        ? (given ?? defaults[element.type] ?? "")
        : "";
  }
  if (element instanceof HTMLOptionElement) return element.label;
  if (element instanceof SVGElement) return element.querySelector(":scope > title")?.textContent ?? "";
  return element.localName === "img" || element.localName === "area" ? (element.getAttribute("alt") ?? "") : "";
}

/** The text that an element's content lends to the name of `named`.
 * @param {Element} element @param {Element} named @returns {string} */
function contentOf(element, named) {
  // Asking for generated text is slow, and a plain wrapper inside a link or heading rarely has any that names it.
  const isWrapper =
    element !== named &&
    (element.localName === "span" || element.localName === "code") &&
    !isField(named) &&
    element.firstChild !== null;
  let text = isWrapper ? "" : generatedText(element, "::before");
  eachChild(element, (child) => {
    if (child instanceof Text) text += isLigatureIcon(child, element) ? " " : child.data;
    else if (child instanceof Element && child !== named) text += partOf(child, named);
  });
  return isWrapper ? text : text + generatedText(element, "::after");
}

/** @param {Element} element @param {Element} named @returns {string} */
function partOf(element, named) {
  if (UNRENDERED_TAGS.has(element.localName) || element.getAttribute("aria-hidden") === "true") return "";
  if (element.localName === "br") return " ";
  const { display, visibility } = getComputedStyle(element);
  if (display === "none" || visibility !== "visible" || SILENT_ROLES.test(element.getAttribute("role") ?? ""))
    return "";
  if (isTextField(element) || element instanceof HTMLSelectElement) return ` ${shownValue(element)} `;
  const own =
    element.getAttribute("aria-label")?.trim() ||
    (matchesCss(element, "[type=checkbox], [type=radio], button") ? "" : nativeName(element));
  const text = own || contentOf(element, named) || element.getAttribute("title") || "";
  return own || (display !== "inline" && display !== "contents") ? ` ${text} ` : text;
}

/** @param {Element} element @param {"::before" | "::after"} pseudo */
function generatedText(element, pseudo) {
  const style = getComputedStyle(element, pseudo);
  const content = style.content;
  if (content === "none" || content === "normal" || style.display === "none") return "";
  // After a slash comes the text for assistive technology.
  const strings =
    /** @type {string} */ (content.split(/ \/ (?=")/).pop()).replace(/url\(".*?"\)/g, "").match(/"(?:[^"\\]|\\.)*"/g) ??
    [];
  const text = strings
    .map((it) =>
      it
        .slice(1, -1)
        .replace(/\\[0-9a-f]{1,6} ?/g, " ")
        .replace(/\\(.)/g, "$1"),
    )
    .join("");
  return style.display === "inline" ? text : ` ${text} `;
}

/** Some icon fonts draw a word such as `shopping_cart` as one glyph. Beside other text it is only noise.
 * @param {Text} text @param {Element} parent */
function isLigatureIcon(text, parent) {
  const hasOtherText = () => !parent.parentElement || textOf(parent.parentElement).trim() !== text.data.trim();
  return (
    /^\s*[a-z_]+\s*$/.test(text.data) &&
    parent.hasAttributes() &&
    ICON_FONT.test(getComputedStyle(parent).fontFamily) &&
    hasOtherText()
  );
}

/** What the markup calls a control that has no name, such as `fa-trash`: often the only clue to an icon.
 * @param {Element} element */
function hintOf(element) {
  /** @param {string} word */
  const isPlain = (word) => /^[a-z][a-z-]{2,30}$/i.test(word);
  const inner = [element, ...element.querySelectorAll("i, span, svg, use")].slice(0, 5);
  const words = inner.flatMap((it) => [...it.classList, it.getAttribute("href")?.split("#")[1] ?? ""]);
  const icon = words.filter(isPlain).findLast((word) => /icons?-|-icon$|^(fa|bi|mdi|lucide)-/.test(word));
  // A long list of classes is styling.
  const classes = element.classList.length <= 4 ? [...element.classList] : [];
  return icon ?? [element.getAttribute("id") ?? "", ...classes].find(isPlain);
}
