// Whether a person sees an element, or something else in its place.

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
  const isUsable = isShown(element) && box.width > 2 && box.right + scrollX > 0;
  return isUsable ? element : (labelsOf(element).find(isShown) ?? element);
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

/** Whether scrolling may bring in what lies above the page or to its left.
 * @param {Node} node */
function canBeScrolledTo(node) {
  return isInScrolledBox(node) || nearest(parentOf(node), scrollsBackwards) !== null;
}

/** @param {Node} node */
function isInScrolledBox(node) {
  const box = nearest(parentOf(node), (it) => it.scrollTop || it.scrollLeft);
  return box !== null && box !== document.scrollingElement;
}

/** A box in a right-to-left script begins at its far end, and so does a chat that grows upwards.
 * @param {Element} box */
function scrollsBackwards(box) {
  const isWide = () => box.scrollWidth > box.clientWidth;
  if (box === document.scrollingElement) return getComputedStyle(document.body ?? box).direction === "rtl" && isWide();
  const style = getComputedStyle(box);
  if (!/auto|scroll/.test(style.overflow)) return false;
  if (style.flexDirection === "column-reverse" && box.scrollHeight > box.clientHeight) return true;
  return (style.direction === "rtl" || style.flexDirection === "row-reverse") && isWide();
}

/** @param {Element} element */
function isFadingIn(element) {
  const faded = nearest(element, (it) => getComputedStyle(it).opacity === "0");
  return faded !== null && isAnimated(faded);
}

/** @param {Element} element */
function isAnimated(element) {
  return element.getAnimations().some((animation) => animation.playState === "running");
}
