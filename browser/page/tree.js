// The flat tree: the document as it is rendered, through shadow roots and slots.

/** Closed shadow roots by host. Only DevTools can see them, so the gateway hands them in. */
const closedRoots = /** @type {WeakMap<Element, ShadowRoot>} */ (new WeakMap());
/** Every shadow root met so far. */
const knownRoots = /** @type {Set<ShadowRoot>} */ (new Set());
let hasJustWalked = false;
/** Since the last walk of the whole page. */
let hasMetNewRoot = false;

/** V8 may look an interface up the slow way every time, so the walks over all nodes name none. */
const { ELEMENT_NODE, TEXT_NODE } = Node;
const builtInGetters = /** @type {Record<string, () => any>} */ ({});

/** For a node that may be a form. Its fields shadow its properties, and may well be called `nodeType` or `textContent`.
 * @template {keyof HTMLFormElement & string} Name @param {Node} node @param {Name} name @returns {HTMLFormElement[Name]} */
function builtIn(node, name) {
  builtInGetters[name] ??= HTMLFormElement.prototype.__lookupGetter__(name);
  return builtInGetters[name].call(node);
}

/** @param {Node} node */
function textOf(node) {
  return builtIn(node, "textContent") ?? "";
}

/** `matches` and `closest` are likely names for a search form's fields.
 * @param {Element} element @param {string} selector */
function matchesCss(element, selector) {
  return Element.prototype.matches.call(element, selector);
}

/** @param {Element} element @param {string} selector @returns {Element | null} */
function enclosing(element, selector) {
  return Element.prototype.closest.call(element, selector);
}

/** @param {Element} element */
function shadowOf(element) {
  const root = element.shadowRoot ?? closedRoots.get(element);
  if (root && !knownRoots.has(root)) {
    knownRoots.add(root);
    hasMetNewRoot = true;
    trackSecretsIn(root);
    forgetCensus();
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
  const first = builtIn(shadowOf(element) ?? element, "firstChild");
  for (let child = first; child; child = builtIn(child, "nextSibling")) visit(child);
}

/** @param {Node} node @returns {Element | null} */
function parentOf(node) {
  const parent = builtIn(node, "parentElement");
  if (!parent) return node.parentNode instanceof ShadowRoot ? node.parentNode.host : null;
  const root = shadowOf(parent);
  if (!root) return parent;
  if (root.mode === "open") return /** @type {Text} */ (node).assignedSlot ?? parent;
  return [...root.querySelectorAll("slot")].find((slot) => slot.assignedNodes().includes(node)) ?? parent;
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

/** The document and all its shadow roots, which takes a look at every element, once in a call. */
function allScopes() {
  if (!hasJustWalked) eachElement(() => {});
  return knownScopes();
}

/** At least the shadow roots whose content shows in the element. Inside a root, a slot shows what lies outside it.
 * @param {Element} element */
function rootsUnder(element) {
  const isLocal = !hasJustWalked && currentCensus().isAsWalked && element.getRootNode() === document;
  const roots = isLocal && eachElement(() => {}, element);
  return roots && !hasMetNewRoot ? roots : /** @type {ShadowRoot[]} */ (allScopes().slice(1));
}

/** Every element in or under `top`, through shadow roots, which it returns.
 * @param {(element: Element, root: ShadowRoot | undefined) => unknown} visit @param {Document | Element} top */
function eachElement(visit, top = document) {
  const roots = /** @type {ShadowRoot[]} */ ([]);
  // A walker is quicker than a list, which is built first.
  /** @param {Node} scope */
  const walk = (scope) => {
    const walker = document.createTreeWalker(scope, NodeFilter.SHOW_ELEMENT);
    for (let node = scope instanceof Element ? scope : walker.nextNode(); node; node = walker.nextNode()) {
      const element = /** @type {Element} */ (node);
      const root = shadowOf(element);
      if (root) roots.push(root);
      visit(element, root);
    }
  };
  walk(top);
  for (const root of roots) walk(root);
  if (top === document) {
    currentCensus().isAsWalked = hasJustWalked = true;
    hasMetNewRoot = false;
    queueMicrotask(() => (hasJustWalked = false));
  }
  // Before anything is read, as a new root may hold a secret that is shown elsewhere in pieces.
  tellGateway({});
  return roots;
}

/** @param {Document | Element} scope */
function elementCount(scope) {
  return scope.getElementsByTagName("*").length;
}

/** @param {string} selector @returns {Element[]} */
function queryAll(selector, scopes = allScopes()) {
  const found = /** @type {Element[]} */ ([]);
  for (const scope of scopes) appendAll(found, scope.querySelectorAll(selector));
  return found;
}

/** Chromium keeps a document's list for a tag until something changes, where a query looks at every element each time.
 * @param {string[]} tags @returns {Element[]} */
function knownElements(...tags) {
  const found = queryAll(tags.join(), knownScopes().slice(1));
  for (const tag of tags) appendAll(found, document.getElementsByTagName(tag));
  return found;
}

/** Several times quicker than spreading or slicing such a list.
 * @param {Element[]} found @param {NodeListOf<Element> | HTMLCollection} list */
function appendAll(found, list) {
  for (let index = 0, { length } = list; index < length; index++) found.push(/** @type {Element} */ (list.item(index)));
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
