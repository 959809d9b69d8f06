// What an action changed on the page.

/** Elements that came into view or whose text changed, and how many went. */
let appeared = /** @type {Set<Element>} */ (new Set());
let removedCount = 0;
let invalidField = /** @type {HTMLInputElement | null} */ (null);
let hasReacted = false;
let isSubmitting = false;
let isDownloading = false;
let stopWatching = 0;

const MOST_WATCHED = 200;
const HIDING_STYLE = /display:\s*none|visibility:\s*hidden/;
const HIDING_CLASS = /(^|[\s_-])(hidden|hide|invisible|none|collapsed?|closed)(\s|$)/;
const SHOWING_CLASS = /(^|[\s_-])(open|opened|show|shown|visible|expanded)(\s|$)/;

const changeWatcher = new MutationObserver(noteChanges);

function watchChanges() {
  forgetChanges();
  const options = { subtree: true, childList: true, characterData: true, attributeOldValue: true };
  for (const scope of knownScopes()) changeWatcher.observe(scope, options);
  clearTimeout(stopWatching);
  stopWatching = setTimeout(() => changeWatcher.disconnect(), 10_000);
}

function forgetChanges() {
  [appeared, removedCount, invalidField] = [new Set(), 0, null];
  hasReacted = isSubmitting = isDownloading = false;
}

/** @param {MutationRecord[]} records */
function noteChanges(records) {
  for (const record of records) {
    hasReacted = true;
    if (appeared.size >= MOST_WATCHED) return;
    const isShownAnew = record.type === "characterData" || (record.type === "attributes" && reveals(record));
    const nodes = isShownAnew ? [record.target] : record.addedNodes;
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
  if (attributeName !== "class") return /^(hidden|open|aria-expanded|aria-pressed)$/.test(attributeName ?? "");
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
    invalidField?.matches(":focus") &&
    `${mention(invalidField)}: ${secretKind(invalidField) ? "not accepted" : invalidField.validationMessage}`;
  const changes = { items: outline.items, removed: removedCount, invalid: invalid || null, hasReacted, isDownloading };
  forgetChanges();
  return changes;
}

/** Notes the answers to an input that change no node. */
function watchReactions() {
  for (const type of ["input", "toggle", "scroll", "submit", "play", "pause", "copy"]) {
    listenFirst(type, () => (hasReacted = true));
  }
  listenFirst("click", (event) => {
    const path = event.composedPath().filter((it) => it instanceof Element);
    isSubmitting ||= path.some(isSubmitButton);
    // A click on a field focuses it or opens its picker, and a canvas shows nothing in the document.
    hasReacted ||= path.some((it) => takesText(it) || it.matches("select, canvas"));
  });
  navigation.addEventListener("navigate", (event) => (isDownloading ||= event.downloadRequest !== null));
  listenFirst("keydown", (event) => (isSubmitting ||= /** @type {KeyboardEvent} */ (event).key === "Enter"));
  // The browser stops an incomplete form with a bubble that is in no snapshot. A script's own check moves no focus.
  listenFirst("invalid", (event) => {
    if (isSubmitting) invalidField ??= /** @type {HTMLInputElement} */ (event.target);
  });
}
