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
  const elements = queryAll("*", knownScopes());
  const hasHiddenSlots = isCountNew && slotCount > queryAll("slot").length;
  if (hasHiddenSlots) probed = new WeakSet();
  const suspects = elements.filter((element) => {
    const tag = element.localName;
    const isCustom = tag.includes("-");
    if (!(isCustom || CAN_HOST.has(tag)) || shadowOf(element) || probed.has(element)) return false;
    if (isCustom) return element.matches(":defined");
    return hasHiddenSlots || (!element.firstElementChild && !element.textContent?.trim() && isShown(element));
  });
  if (suspects.length === 0) slotsSeenByDevTools = slotCount;
  for (const element of suspects) probed.add(element);
  return suspects;
}

/** @param {ShadowRoot} root */
function adoptClosedRoot(root) {
  closedRoots.set(root.host, root);
  shadowOf(root.host);
}
