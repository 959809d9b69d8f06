// The flat tree: the document as it is rendered, through shadow roots and slots.
// A form's fields shadow its properties (`form.children`, `form.action`), so attributes are read with getAttribute.

/** Closed shadow roots by host. Only DevTools can see them, so the gateway hands them in. */
const closedRoots = /** @type {WeakMap<Element, ShadowRoot>} */ (new WeakMap());
/** Every shadow root met so far. */
const knownRoots = /** @type {Set<ShadowRoot>} */ (new Set());

/** @param {Element} element */
function shadowOf(element) {
  const root = element.shadowRoot ?? closedRoots.get(element);
  if (root && !knownRoots.has(root)) {
    knownRoots.add(root);
    trackSecretsIn(root);
    disturb();
  }
  return root;
}

/** What a slot shows in place of its own content.
 * @param {Element} element */
function assignedTo(element) {
  const assigned = element.localName === "slot" && element instanceof HTMLSlotElement ? element.assignedNodes() : null;
  return assigned?.length ? assigned : null;
}

/** @param {Element} element @param {(child: Node) => void} visit */
function eachChild(element, visit) {
  const assigned = assignedTo(element);
  if (assigned) return assigned.forEach(visit);
  for (let child = (shadowOf(element) ?? element).firstChild; child; child = child.nextSibling) visit(child);
}

/** @param {Node} node @returns {Element | null} */
function parentOf(node) {
  const parent = node.parentElement;
  if (!parent) return node.parentNode instanceof ShadowRoot ? node.parentNode.host : null;
  const slots = shadowOf(parent)?.querySelectorAll("slot");
  return (slots && [...slots].find((slot) => slot.assignedNodes().includes(node))) ?? parent;
}

/** The element itself or its nearest ancestor that passes `test`.
 * @param {Element | null} element @param {(element: Element) => unknown} test */
function nearest(element, test) {
  while (element && !test(element)) element = parentOf(element);
  return element;
}

/** @param {Element | null} element @param {Element} container */
function isInside(element, container) {
  return nearest(element, (it) => it === container) !== null;
}

/** The document and the shadow roots met so far. */
function knownScopes() {
  for (const root of knownRoots) if (!root.isConnected) knownRoots.delete(root);
  return [document, ...knownRoots];
}

/** The document and all its shadow roots, which takes a look at every element. */
function allScopes() {
  eachElement(shadowOf);
  return knownScopes();
}

/** Goes on into the shadow roots that `visit` comes upon. A walker is quicker than a list, which is built first.
 * @param {(element: Element) => unknown} visit */
function eachElement(visit) {
  /** @param {Document | ShadowRoot} scope */
  const walk = (scope) => {
    const walker = document.createTreeWalker(scope, NodeFilter.SHOW_ELEMENT);
    for (let node = walker.nextNode(); node; node = walker.nextNode()) visit(/** @type {Element} */ (node));
  };
  walk(document);
  for (const root of knownRoots) if (root.isConnected) walk(root);
}

/** @param {Document | Element} scope */
function elementCount(scope) {
  return scope.getElementsByTagName("*").length;
}

/** @param {string} selector @returns {Element[]} */
function queryAll(selector, scopes = allScopes()) {
  return scopes.flatMap((scope) => Array.prototype.slice.call(scope.querySelectorAll(selector)));
}

/** Chromium keeps a document's list for a tag until something changes, where a query looks at every element each time.
 * @param {string[]} tags @returns {Element[]} */
function knownElements(...tags) {
  const inRoots = queryAll(tags.join(), knownScopes().slice(1));
  return inRoots.concat(...tags.map((tag) => Array.prototype.slice.call(document.getElementsByTagName(tag))));
}

/** @param {Element} element @param {string} attribute A list of ids. */
function referenced(element, attribute) {
  const scope = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const ids = element.getAttribute(attribute)?.split(/\s+/) ?? [];
  return ids.flatMap((id) => (id && scope.getElementById?.(id)) || []);
}

/** @param {Document | ShadowRoot} scope @returns {Element | null} */
function focusedElement(scope = document) {
  const focused = scope.activeElement;
  const root = focused && shadowOf(focused);
  return (root && focusedElement(root)) || focused;
}

/** @param {number} x @param {number} y @param {Document | ShadowRoot} scope @returns {Element | null} */
function elementAt(x, y, scope = document) {
  const hit = scope.elementFromPoint(x, y);
  if (hit?.getRootNode() !== scope) return null;
  const root = shadowOf(hit);
  return (root && elementAt(x, y, root)) || hit;
}

/** @param {Element} element */
function isShown(element) {
  const box = element.getBoundingClientRect();
  return element.checkVisibility({ visibilityProperty: true }) && (box.width > 0 || box.height > 0);
}

/** Collapses white space, and drops the private-use characters that icon fonts draw.
 * @param {string} text */
function tidy(text) {
  if (!text) return "";
  // Most white space is one space before a letter, and putting a space in its place takes time.
  return text
    .replaceAll("\u00ad", "")
    .replace(/(?! [!-~])[\s\u200b\ufeff\p{Co}]+/gu, " ")
    .trim();
}

/** A failure that the agent can act on. */
class Refusal extends Error {
  /** @param {"stale_ref" | "not_found" | "bad_selector" | "not_actionable" | "covered" | "secret_field" | "too_large"} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}
