// Tells whether a large page is as it was when it was last read. The gateway adds what only DevTools knows: whether any
// style or layout has been worked out anew since.

/** A smaller page is read again in less time than it takes to ask. */
const FEWEST_WORTH_ASKING = 400;

let disturbances = 0;
let lastHeld = "";
let isWatchingRevision = false;

/** One change is enough, so it stops at the first. */
const revisionWatcher = new MutationObserver(disturb);

function disturb() {
  disturbances++;
  forgetReadingAhead();
  revisionWatcher.disconnect();
  isWatchingRevision = false;
}

/** @param {Document | ShadowRoot} scope */
function watchRevision(scope) {
  revisionWatcher.observe(scope, { subtree: true, childList: true, characterData: true, attributes: true });
  scope.addEventListener("scroll", disturb, { capture: true, passive: true });
}

/** Null where the page must be read in any case.
 * @param {{isMain: boolean}} request */
function revision({ isMain }) {
  const elements = elementCount(document);
  if (isMain && elements < FEWEST_WORTH_ASKING) return null;
  // Brings style and layout up to date, and so their counters.
  document.documentElement?.getBoundingClientRect();
  if (runningAnimations().length > 0) return null;
  if (!isWatchingRevision) knownScopes().forEach(watchRevision);
  isWatchingRevision = true;
  // A script can set these without touching the document.
  const fields = /** @type {HTMLInputElement[]} */ (knownElements("input", "textarea", "select"));
  const held = JSON.stringify(
    fields.map((it) => {
      const value = rawValue(it);
      return [value, it.checked, it.indeterminate, value && secretKind(it)];
    }),
  );
  if (held !== lastHeld) [lastHeld, disturbances] = [held, disturbances + 1];
  const marks = [shownSecrets.size, scrollX, scrollY, innerWidth, innerHeight, location.href];
  return { elements, disturbances, marks: marks.join(" ") };
}
