// What an action changed on the page.

/** Elements that came into view or whose text changed, and how many went. */
let appeared = /** @type {Set<Element>} */ (new Set());
let removedCount = 0;
let invalidField = /** @type {HTMLInputElement | null} */ (null);
let stopWatching = 0;

const MOST_WATCHED = 200;
const HIDING_STYLE = /display:\s*none|visibility:\s*hidden/;
const HIDING_CLASS = /(^|[\s_-])(hidden|hide|invisible|none|collapsed?|closed)(\s|$)/;
const SHOWING_CLASS = /(^|[\s_-])(open|opened|show|shown|visible|expanded)(\s|$)/;

const changeWatcher = new MutationObserver(noteChanges);

function watchChanges() {
  [appeared, removedCount, invalidField] = [new Set(), 0, null];
  const attributeFilter = ["hidden", "open", "style", "class", "aria-expanded", "aria-pressed"];
  const options = { subtree: true, childList: true, characterData: true, attributeFilter, attributeOldValue: true };
  for (const scope of knownScopes()) changeWatcher.observe(scope, options);
  clearTimeout(stopWatching);
  stopWatching = setTimeout(() => changeWatcher.disconnect(), 10_000);
}

/** @param {MutationRecord[]} records */
function noteChanges(records) {
  for (const record of records) {
    if (appeared.size >= MOST_WATCHED) return;
    const nodes =
      record.type === "childList"
        ? record.addedNodes
        : record.type === "characterData" || reveals(record)
          ? [record.target]
          : [];
    for (const node of nodes) {
      const element = node instanceof Element ? node : node.parentElement;
      if (element) appeared.add(element);
    }
    removedCount += [...record.removedNodes].filter(
      (node) => node instanceof Element && node.textContent?.trim(),
    ).length;
  }
}

/** @param {MutationRecord} record */
function reveals({ target, attributeName, oldValue }) {
  const [before, now] = [oldValue ?? "", /** @type {Element} */ (target).getAttribute(attributeName ?? "") ?? ""];
  if (target === document.body || target === document.documentElement) return false;
  if (attributeName === "style")
    return HIDING_STYLE.test(before) ? !HIDING_STYLE.test(now) : !/display/.test(before) && /display/.test(now);
  if (attributeName !== "class") return true;
  return (
    (HIDING_CLASS.test(before) && !HIDING_CLASS.test(now)) || (!SHOWING_CLASS.test(before) && SHOWING_CLASS.test(now))
  );
}

/** Waits for the page to draw, then says whether it is still changing. */
async function drawn() {
  const before = appeared.size;
  await nextFrame();
  return appeared.size > before;
}

function reportChanges() {
  noteChanges(changeWatcher.takeRecords());
  changeWatcher.disconnect();
  const outline = new Outline({ withText: true, limit: 60 });
  for (const element of appeared) {
    const isOutermost = nearest(parentOf(element), (it) => appeared.has(it)) === null;
    if (element.isConnected && isOutermost) outline.walk(element);
  }
  const invalid =
    invalidField &&
    `${mention(invalidField)}: ${secretKind(invalidField) ? "not accepted" : invalidField.validationMessage}`;
  const changes = { items: outline.items, removed: removedCount, invalid };
  [appeared, removedCount, invalidField] = [new Set(), 0, null];
  return changes;
}

/** The browser stops an incomplete form with a bubble that is in no snapshot. */
function watchValidation() {
  listenFirst("invalid", (event) => (invalidField ??= /** @type {HTMLInputElement} */ (event.target)));
}
