// Reads from elements. Secret fields are masked here; the gateway masks the rest.

/** Boxes with `content-visibility: auto` that are too far off screen to be drawn. */
const deferredBoxes = /** @type {Set<Element>} */ (new Set());

function followDeferredBoxes() {
  listenFirst("contentvisibilityautostatechange", (event) => {
    const box = /** @type {Element} */ (event.target);
    if (/** @type {ContentVisibilityAutoStateChangeEvent} */ (event).skipped) deferredBoxes.add(box);
    else deferredBoxes.delete(box);
  });
}

/** @param {Element} element */
function isDeferred(element) {
  return (
    deferredBoxes.size > 0 && !element.checkVisibility({ contentVisibilityAuto: true }) && element.checkVisibility()
  );
}

/** The page's rendered text, shadow roots included. */
function pageText(rewrite = secretPieces) {
  return document.body ? renderedText(document.body, rewrite) : "";
}

/** @param {Element} element @param {() => Map<Node, string>} rewrite What some nodes are to be read as. @returns {string} */
function renderedText(element, rewrite = secretPieces) {
  const hosts = rootsUnder(element).map((root) => root.host);
  const rewritten = rewrite();
  for (const box of deferredBoxes) if (!box.isConnected) deferredBoxes.delete(box);
  // `innerText` stops at shadow roots and at what is not drawn yet, so the elements above those are taken apart.
  const above = withAncestors([...hosts, ...rewritten.keys(), ...deferredBoxes]);
  /** @param {Element} it @returns {string} */
  const read = (it) => {
    const instead = rewritten.get(it);
    if (instead !== undefined) return instead;
    if (isField(it)) return it === element ? shownValue(it) : "";
    const isWhole =
      !above.has(it) &&
      !isDeferred(it) &&
      !(it.getRootNode() instanceof ShadowRoot && (it.localName === "slot" || it.querySelector("slot")));
    if (isWhole) return it instanceof HTMLElement ? it.innerText : (it.textContent ?? "");
    let text = "";
    const { visibility, contentVisibility } = getComputedStyle(it);
    const isVisible =
      visibility === "visible" && contentVisibility !== "hidden" && !matchesCss(it, "details:not([open])");
    eachChild(it, (child) => {
      if (child instanceof Text && isVisible) text += (rewritten.get(child) ?? child.data).replace(/\s+/g, " ");
      if (!(child instanceof Element) || UNRENDERED_TAGS.has(child.localName)) return;
      const display = getComputedStyle(child).display;
      if (display !== "contents" && !child.checkVisibility()) return;
      if (child.localName === "br") text += "\n";
      else text += /^(inline|contents)/.test(display) ? read(child) : `\n${read(child)}\n`;
    });
    return text.replace(/ *\n\s*/g, "\n");
  };
  return read(element).trim();
}

/** The element's inner HTML, without the bodies of scripts or the values of secret fields.
 * @param {Element} element */
function safeHtml(element) {
  // A document with no window loads nothing and runs nothing.
  const copy = document.implementation.createHTMLDocument().importNode(element, true);
  const pieces = secretPieces();
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const twins = document.createTreeWalker(copy, NodeFilter.SHOW_TEXT);
  while (pieces.size > 0 && texts.nextNode() && twins.nextNode()) {
    twins.currentNode.nodeValue = pieces.get(texts.currentNode) ?? texts.currentNode.nodeValue;
  }
  const selector = "input, textarea, select, script, template, noscript, [srcdoc]";
  const copies = [copy, ...copy.querySelectorAll(selector)];
  [element, ...element.querySelectorAll(selector)].forEach((original, index) => {
    const twin = /** @type {Element} */ (copies[index]);
    if (twin.hasAttribute("srcdoc")) twin.setAttribute("srcdoc", "");
    if (/^(script|template|noscript)$/.test(original.localName)) twin.innerHTML = "";
    if (!secretKind(original)) return;
    if (twin.getAttribute("value")) twin.setAttribute("value", SETTINGS.mask);
    if (twin.textContent) twin.textContent = SETTINGS.mask;
  });
  return copy.innerHTML;
}

/** @param {Element} element @param {string} name */
function safeAttribute(element, name) {
  const value = element.getAttribute(name);
  return value && /^value$/i.test(name) && secretKind(element) ? SETTINGS.mask : value;
}

const SHOWN_STYLES = `display position visibility opacity color background-color font-family font-size font-weight
  line-height text-align width height margin padding border border-radius z-index overflow cursor`.split(/\s+/);

/** @param {{ref: number, what: string, name: string}} request */
function read({ ref, what, name }) {
  const element = elementOf(ref);
  // These may hold, unseen, the secret of a component that came to life without changing any node.
  if (/^(html|value|attr)$/.test(what) || (what === "text" && isField(element))) allScopes();
  switch (what) {
    case "text":
      return renderedText(element);
    case "html":
      return safeHtml(element);
    case "value": {
      const field = fieldFor(element, (it) => isField(it) || takesText(it));
      if (!isField(field) && !isControl(field)) throw unusable(field, "has no value; use `get text`");
      return isField(field) && !secretKind(field) && field.type !== "file" ? field.value : shownValue(field);
    }
    case "attr":
      return safeAttribute(element, name);
    case "box":
      return plainBox(element.getBoundingClientRect());
    case "styles": {
      const style = getComputedStyle(element);
      return SHOWN_STYLES.map((property) => `${property}: ${style.getPropertyValue(property)}`).join("\n");
    }
    case "visible":
      return isShown(element);
    case "enabled":
      return !isDisabled(element);
    case "frame":
      if (!frameIds.has(element)) throw unusable(element, "is not a frame");
      return frameIds.get(element);
    default:
      return controlOf(nearest(element, isControl) ?? element);
  }
}

/** @param {{area: "local" | "session", clear: boolean, set: [string, string][]}} request */
function useStorage({ area, clear, set }) {
  const storage = area === "local" ? localStorage : sessionStorage;
  if (clear) storage.clear();
  for (const [key, value] of set) storage.setItem(key, value);
  return Object.entries(storage);
}
