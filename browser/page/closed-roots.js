// Finds closed shadow roots, with the gateway's help: this side picks the suspects and DevTools looks inside them.

/** What DevTools has already looked at. */
let probed = new WeakSet();
let slotsSeenByDevTools = 0;

const CAN_HOST = new Set(
  "article aside blockquote body div footer h1 h2 h3 h4 h5 h6 header main nav p section span".split(" "),
);

/**
 * Elements that may hide a root: custom elements, and boxes that have a size but show no content of their own. A root
 * that shows its host's content needs a slot, so when DevTools counts slots that are out of sight, anything may.
 * @param {number} slotCount The slots that DevTools found, closed roots included.
 */
function suspectHosts(slotCount) {
  const isCountNew = slotCount !== slotsSeenByDevTools;
  const hasHiddenSlots = isCountNew && slotCount > queryAll("slot").length;
  if (hasHiddenSlots) probed = new WeakSet();
  const suspects = /** @type {Element[]} */ ([]);
  eachElement((element) => {
    if (shadowOf(element)) return;
    const tag = element.localName;
    const mayHost = tag.includes("-")
      ? element.matches(":defined")
      : CAN_HOST.has(tag) && (hasHiddenSlots || (isBlank(element) && isShown(element)));
    if (mayHost && !probed.has(element)) suspects.push(element);
  });
  if (suspects.length === 0) slotsSeenByDevTools = slotCount;
  for (const element of suspects) probed.add(element);
  return suspects;
}

/** @param {Element} element */
function isBlank(element) {
  return !element.firstElementChild && !element.textContent?.trim();
}

/** @param {ShadowRoot} root */
function adoptClosedRoot(root) {
  closedRoots.set(root.host, root);
  shadowOf(root.host);
}
