// What an action changed on the page.

/** Elements that came into view or whose text changed, and how many went. */
let appeared = /** @type {Set<Element>} */ (new Set());
let removedCount = 0;
let invalidField = /** @type {HTMLInputElement | null} */ (null);
let hasReacted = false;
let isSubmitting = false;
let isDownloading = false;
let isBusy = false;
let watches = 0;
/** What scrolling causes is told to the page only with its next frame. */
let awaitedFrame = /** @type {Promise<unknown> | null} */ (null);

const MOST_WATCHED = 200;
/** Real applications begin what a click sends within this many milliseconds. */
const SHORT_TIMER = 30;
const HIDING_STYLE = /display:\s*none|visibility:\s*hidden/;
const HIDING_CLASS = /(^|[\s_-])(hidden|hide|invisible|none|collapsed?|closed)(\s|$)/;
const SHOWING_CLASS = /(^|[\s_-])(open|opened|show|shown|visible|expanded)(\s|$)/;

const changeWatcher = new MutationObserver(noteChanges);

/** Before an input that the script gives itself. */
function watchChanges() {
  watchInput();
  markSchedule();
}

/** Before one that the browser gives. */
function watchInput() {
  forgetChanges();
  const options = { subtree: true, childList: true, characterData: true, attributeOldValue: true };
  for (const scope of knownScopes()) changeWatcher.observe(scope, options);
  const watch = ++watches;
  void pause(10_000).then(() => watch === watches && changeWatcher.disconnect());
  awaitsInput = true;
}

function watchScrolling() {
  watchChanges();
  awaitedFrame = nextFrame();
}

function forgetChanges() {
  changeWatcher.disconnect();
  [appeared, removedCount, invalidField, awaitedFrame, callbacksAtMark] = [new Set(), 0, null, null, -1];
  hasReacted = isSubmitting = isDownloading = isBusy = awaitsInput = false;
}

/** @param {MutationRecord[]} records */
function noteChanges(records) {
  for (const record of records) {
    hasReacted = true;
    isBusy ||= /^(aria-)?(disabled|busy)$/.test(record.attributeName ?? "");
    if (appeared.size >= MOST_WATCHED) return;
    const isShownAnew = record.type === "characterData" || (record.type === "attributes" && reveals(record));
    const nodes = isShownAnew ? [record.target] : record.addedNodes;
    for (const node of nodes) {
      const element = node instanceof Element ? node : node.parentElement;
      if (element) appeared.add(element);
    }
    removedCount += [...record.removedNodes].filter((node) => node instanceof Element && textOf(node).trim()).length;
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

/** Waits for the page to draw, then says whether it is still changing.
 * @param {{frames: number} | null} request */
async function drawn(request) {
  const isActivation = (request?.frames ?? 1) > 1;
  const shortTimers = isActivation && pause(SHORT_TIMER);
  if (isActivation) await nextFrame();
  const before = appeared.size;
  await Promise.all([nextFrame(), shortTimers]);
  return appeared.size > before;
}

/** The changes, if the page shows no sign of having more to do. It goes on watching, as the gateway may know of more.
 * @param {{needsReaction: boolean}} request */
async function changesAtRest({ needsReaction }) {
  await awaitedFrame;
  const isUnfinished = (await hasPutWorkOff()) || isSubmitting || isDownloading || isBusy;
  return isUnfinished || (needsReaction && !hasReacted) ? null : changesSoFar();
}

function reportChanges() {
  const changes = changesSoFar();
  forgetChanges();
  return changes;
}

function changesSoFar() {
  noteChanges(changeWatcher.takeRecords());
  if (appeared.size === 0 && !invalidField) return { items: [], removed: removedCount, hasReacted, isDownloading };
  // What appeared may echo a secret field in any root.
  allScopes();
  const outline = new Outline({ withText: true, limit: 60 });
  for (const element of appeared) {
    const isOutermost = nearest(parentOf(element), (it) => appeared.has(it)) === null;
    if (element.isConnected && isOutermost) outline.begin(element).advance();
  }
  const invalid =
    invalidField?.matches(":focus") &&
    `${mention(invalidField)}: ${secretKind(invalidField) ? "not accepted" : invalidField.validationMessage}`;
  const items = outline.items({ withText: true });
  return { items, removed: removedCount, invalid: invalid || null, hasReacted, isDownloading };
}

/** Notes the answers to an input that change no node. */
function watchReactions() {
  for (const type of ["input", "toggle", "scroll", "submit", "play", "pause", "copy"]) {
    listenFirst(type, () => (hasReacted = true));
  }
  listenFirst("toggle", ({ target }) => target instanceof HTMLElement && target.popover && appeared.add(target));
  listenFirst("click", (event) => {
    const path = event.composedPath().filter((it) => it instanceof Element);
    isSubmitting ||= path.some((it) => isSubmitButton(it) && formOf(it) !== null);
    // A click on a field focuses it or opens its picker, and a canvas shows nothing in the document.
    hasReacted ||= path.some((it) => takesText(it) || matchesCss(it, "select, canvas"));
  });
  navigation.addEventListener("navigate", (event) => (isDownloading ||= event.downloadRequest !== null));
  listenFirst("keydown", (event) => (isSubmitting ||= /** @type {KeyboardEvent} */ (event).key === "Enter"));
  // The browser stops an incomplete form with a bubble that is in no snapshot. A script's own check moves no focus.
  listenFirst("invalid", (event) => {
    if (isSubmitting) invalidField ??= /** @type {HTMLInputElement} */ (event.target);
  });
}
