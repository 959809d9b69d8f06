// Finds closed shadow roots, with the gateway's help: this side picks the suspects and DevTools looks inside them.

const CAN_HOST = new Set(
  "article aside blockquote body div footer h1 h2 h3 h4 h5 h6 header main nav p section span".split(" "),
);

/**
 * How many slots are known here, then the elements that may hide a root: those that show no content of their own. A
 * root that shows its host's content needs a slot, so when DevTools counts more slots than these, anything may.
 * @param {boolean} isAnySuspect
 */
function suspectHosts(isAnySuspect) {
  const suspects = /** @type {Element[]} */ ([]);
  const range = new Range();
  eachElement((element, root) => {
    const tag = element.localName;
    // In a form, it may be a field of that name.
    if (root || typeof tag !== "string") return;
    const isSuspect = tag.includes("-")
      ? matchesCss(element, ":defined") && (isAnySuspect || !laysOutContent(element, range))
      : CAN_HOST.has(tag) && (isAnySuspect || isBlankBox(element, range));
    if (isSuspect) suspects.push(element);
  });
  return [knownElements("slot").length, ...suspects];
}

/** Highlighted code has a box for each space, which is laid out.
 * @param {Element} element @param {Range} range */
function isBlankBox(element, range) {
  if (element.firstElementChild || element.textContent?.trim()) return false;
  return !laysOutContent(element, range) && isShown(element);
}

/** @param {Element} element @param {Range} range */
function laysOutContent(element, range) {
  if (element.firstElementChild) return element.firstElementChild.checkVisibility();
  if (!element.firstChild) return false;
  range.selectNodeContents(element);
  return range.getClientRects().length > 0;
}

/** @param {ShadowRoot} root */
function adoptClosedRoot(root) {
  closedRoots.set(root.host, root);
  shadowOf(root.host);
}
