// A page's fields and labels. Listing them takes long on a large page, so the list stands until a change could affect it.

/** `isAsWalked`: no node has changed since every element was looked at for a shadow root.
 * @typedef {{fields: HTMLInputElement[], labels: string, isAsWalked: boolean}} Census */

let census = /** @type {Census | null} */ (null);
let nodesFollowed = 0;

const LISTED_TAGS = new Set(["input", "textarea", "label"]);
/** Between two calls. On a busier page, following each change would cost more than a new list. */
const MOST_NODES_FOLLOWED = 300;

const censusWatcher = new MutationObserver(followChanges);

function currentCensus() {
  followChanges(censusWatcher.takeRecords());
  nodesFollowed = 0;
  census ??= takeCensus();
  return census;
}

/** Attaching a root changes no node, but echoing its secret in the text or attributes of a known scope does. */
function walkIfChanged() {
  if (!currentCensus().isAsWalked) allScopes();
}

function forgetCensus() {
  census = null;
  censusWatcher.disconnect();
}

/** @returns {Census} */
function takeCensus() {
  for (const scope of knownScopes()) {
    censusWatcher.observe(scope, { subtree: true, childList: true, characterData: true, attributes: true });
  }
  const listed = Map.groupBy(knownElements(...LISTED_TAGS), (it) => it.localName === "label");
  const fields = /** @type {HTMLInputElement[]} */ (listed.get(false) ?? []);
  return {
    fields: fields.filter((it) => it.type === "hidden" || isTextField(it)),
    labels: (listed.get(true) ?? []).map((label) => label.textContent).join("\n"),
    isAsWalked: false,
  };
}

/** @param {MutationRecord[]} records */
function followChanges(records) {
  if (records.some(affectsCensus)) forgetCensus();
  else if (census && records.length > 0) census.isAsWalked = false;
}

/** @param {MutationRecord} record */
function affectsCensus({ type, attributeName, target, addedNodes, removedNodes }) {
  if (++nodesFollowed > MOST_NODES_FOLLOWED) return true;
  if (type === "attributes") return attributeName === "type";
  const around = target instanceof Element ? target : target.parentElement;
  if (around && enclosing(around, "label")) return true;
  return [...addedNodes, ...removedNodes].some(mayBringListed);
}

/** @param {Node} node */
function mayBringListed(node) {
  if (++nodesFollowed > MOST_NODES_FOLLOWED) return true;
  if (!(node instanceof Element)) return false;
  // A form's fields shadow its properties.
  if (node instanceof HTMLFormElement || LISTED_TAGS.has(node.localName)) return true;
  if (node.localName.includes("-") || shadowOf(node)) return true;
  for (let child = node.firstElementChild; child; child = child.nextElementSibling) {
    if (mayBringListed(child)) return true;
  }
  return false;
}
