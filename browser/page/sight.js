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

/** @param {CSSStyleDeclaration} style @param {DOMRect} box @param {string} position */
function isCutToNothing(style, box, position) {
  const isFlat = box.width <= 1 || box.height <= 1;
  if (isFlat && (style.overflow !== "visible" || style.transform.startsWith("matrix(0, 0, 0,"))) return true;
  if (position === "absolute" && /^rect\(([01]px,? ?){4}\)$/.test(style.clip)) return true;
  return /^inset\((50|100)%\)$/.test(style.clipPath);
}

/** Whether the element is out of sight only because a box around it has been scrolled.
 * @param {Element} element */
function canBeScrolledTo(element) {
  const box = nearest(parentOf(element), (it) => it.scrollTop || it.scrollLeft);
  return box !== null && box !== document.scrollingElement;
}

/** @param {Element} element */
function isFadingIn(element) {
  const faded = nearest(element, (it) => getComputedStyle(it).opacity === "0");
  return faded?.getAnimations().some((animation) => animation.playState === "running");
}
