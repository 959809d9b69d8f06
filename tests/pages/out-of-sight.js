/** Whether a node lies beyond the page's top or left edge, or in a box that is cut to nothing.
 * @this {Element} */
export function isOutOfSight() {
  for (let element = this; element && element !== document.body; element = element.parentElement) {
    const { right, bottom, width, height } = element.getBoundingClientRect();
    const { overflow, clip } = getComputedStyle(element);
    if (right + scrollX < 0 || bottom + scrollY < 0 || clip === "rect(0px, 0px, 0px, 0px)") return true;
    if (overflow !== "visible" && Math.min(width, height) <= 1) return true;
  }
  return false;
}
