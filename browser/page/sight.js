// Whether a person sees an element, or something else in its place.

/** @param {Element} element @returns {boolean} */
function isShown(element) {
  const box = element.getBoundingClientRect();
  const isVisible = element.checkVisibility({ visibilityProperty: true });
  if (isVisible && (box.width > 0 || box.height > 0)) return true;
  const { display, visibility } = getComputedStyle(element);
  if (display !== "contents") return isVisible && display === "inline" && drawnBoxes(element).length > 0;
  const holder = nearest(element, hasOwnBox);
  return visibility === "visible" && Boolean(holder?.checkVisibility()) && drawnBoxes(element).length > 0;
}

/** @param {Element} element */
function hasOwnBox(element) {
  return getComputedStyle(element).display !== "contents";
}

/** Its own, or else those of its content: a link around a floated picture takes no room itself.
 * @param {Element} element */
function drawnBoxes(element) {
  const hasArea = (/** @type {DOMRect} */ box) => box.width > 0 && box.height > 0;
  const own = [...element.getClientRects()].filter(hasArea);
  if (own.length > 0 || !/^(inline|contents)$/.test(getComputedStyle(element).display)) return own;
  const range = new Range();
  range.selectNodeContents(element);
  return [...range.getClientRects()].filter(hasArea);
}

function topModal() {
  const modals = queryAll("dialog:modal", knownScopes());
  return modals.find((modal) => isInside(elementAt(0, 0), modal)) ?? modals.at(-1);
}

/** A styled checkbox is often a hidden input behind its label, and then the label is what people see and click.
 * @param {Element} element */
function standIn(element) {
  if (element.localName === "textarea") return editorAround(element) ?? element;
  if (!(element instanceof HTMLInputElement) || !/^(checkbox|radio|file)$/.test(element.type)) return element;
  const box = element.getBoundingClientRect();
  const isUsable =
    isInSight(element, box) &&
    box.width > 2 &&
    box.right + scrollX > 0 &&
    getComputedStyle(element).pointerEvents !== "none";
  return isUsable ? element : (labelsOf(element).find((label) => isInSight(label)) ?? element);
}

/** @param {Element} element */
function isInSight(element, box = element.getBoundingClientRect()) {
  return isShown(element) && !cutToNothing(getComputedStyle(element), box);
}

/** A code editor draws its own text, and takes keys through a tiny text area. This is the box that it draws in.
 * @param {Element} element */
function editorAround(element) {
  if (element.localName !== "textarea" || !element.checkVisibility()) return null;
  const parent = element.parentElement;
  const isTiny = (/** @type {Element | null} */ it) => it !== null && it.clientWidth * it.clientHeight < 400;
  const box = isTiny(parent) ? parent?.parentElement : isTiny(element) ? parent : null;
  return box && !isTiny(box) && /editor|mirror|term/i.test(box.getAttribute("class") ?? "") ? box : null;
}

function runningAnimations() {
  return knownScopes().flatMap((scope) => scope.getAnimations().filter((it) => it.playState === "running"));
}
