// Which box scrolls, and how far it can.

/** Where to look for a pane when none is in the middle, as fractions of the screen. */
const PANE_PROBES = [0.1, 0.3, 0.5, 0.7, 0.9].flatMap((x) => [0.2, 0.5, 0.8].map((y) => ({ x, y })));

/** Scrolls the element's own box, or else the main content. Where that is in a child frame, it names the frame.
 * @param {{ref: number | null, left: number, top: number}} request */
function scrollArea({ ref, left, top }) {
  watchScrolling();
  const isVertical = top !== 0;
  const [first = pageScroller(), ...others] =
    ref === null ? mainScrollers(isVertical) : scrollersAround(elementOf(ref), isVertical).slice(0, 1);
  const frame = frameIds.get(first);
  if (frame) return { frame };
  // What fills the screen takes over at the end, as a tall pane does under a header.
  const fillsScreen = (/** @type {Element} */ it) => areaOf(it) > (innerWidth * innerHeight) / 2;
  const heirs = others.filter((it) => !isFrame(it) && fillsScreen(it));
  let outcome = null;
  for (const area of [first, ...heirs]) {
    const end = roomIn(area, isVertical);
    const start = beginsAtEnd(area, isVertical) ? end : 0;
    const position = () => start + Math.round(isVertical ? area.scrollTop : area.scrollLeft);
    const from = position();
    area.scrollBy({ left, top, behavior: "instant" });
    outcome = { from, to: position(), end };
    if (outcome.to !== from) break;
  }
  return outcome;
}

/** Those of an open dialog. A bar that calls itself one, or a drawer that is parked, leaves the rest to scroll.
 * @param {boolean} isVertical */
function mainScrollers(isVertical) {
  const modal = topModal() ?? queryAll("[aria-modal=true]", knownScopes()).findLast(isShown);
  const own = modal ? scrollersOf(modal, isVertical) : [];
  return own.length > 0 ? own : scrollersOf(null, isVertical);
}

/** Those in the middle of a dialog or of the screen, outermost first, or else the largest pane there.
 * @param {Element | null} modal @param {boolean} isVertical */
function scrollersOf(modal, isVertical) {
  const { x, y, width, height } = modal?.getBoundingClientRect() ?? new DOMRect(0, 0, innerWidth, innerHeight);
  const isFixed = (/** @type {Element} */ it) => getComputedStyle(it).position === "fixed";
  const isOwn = (/** @type {Element} */ it) =>
    !modal || isInside(it, modal) || (isInside(modal, it) && nearest(it, isFixed));
  /** @param {{x: number, y: number}} probe */
  const under = (probe) => {
    const hit = elementAt(x + width * probe.x, Math.min(y + height * probe.y, innerHeight - 1));
    return scrollersAround(hit ?? pageScroller(), isVertical)
      .filter(isOwn)
      .reverse();
  };
  const central = under({ x: 0.5, y: 0.5 });
  return central.length > 0 ? central : PANE_PROBES.flatMap(under).sort((a, b) => areaOf(b) - areaOf(a));
}

/** Those that a person could scroll, innermost first.
 * @param {Element} element @param {boolean} isVertical */
function scrollersAround(element, isVertical) {
  const [page, root] = [pageScroller(), document.documentElement];
  const overflowOf = (/** @type {Element} */ it) => getComputedStyle(it)[isVertical ? "overflowY" : "overflowX"];
  // The page takes its overflow from the root, or else from the body.
  const ruler = getComputedStyle(root).overflow === "visible" ? (document.body ?? root) : root;
  const hasRoom = (/** @type {Element} */ it) => roomIn(it, isVertical) > 1;
  const found = [];
  for (let it = /** @type {Element | null} */ (element); it; it = parentOf(it)) {
    const isBox = it !== ruler && it !== page && it !== root;
    if (isFrame(it) || (isBox && /auto|scroll/.test(overflowOf(it)) && hasRoom(it))) found.push(it);
  }
  return hasRoom(page) && !/hidden|clip/.test(overflowOf(ruler)) ? [...found, page] : found;
}

function pageScroller() {
  return document.scrollingElement ?? document.documentElement;
}

/** @param {Element} box @param {boolean} isVertical */
function roomIn(box, isVertical) {
  return isVertical ? box.scrollHeight - box.clientHeight : box.scrollWidth - box.clientWidth;
}

/** True of a box in a script that runs from the right, and of a chat that grows upwards.
 * @param {Element} box @param {boolean} isVertical */
function beginsAtEnd(box, isVertical) {
  const isPage = box === pageScroller();
  const style = getComputedStyle(isPage ? (document.body ?? box) : box);
  if (!isPage && !/auto|scroll/.test(style.overflow)) return false;
  const flow = !isPage && style.display.endsWith("flex") ? style.flexDirection : "";
  if (isVertical) return flow === "column-reverse";
  return style.writingMode === "vertical-rl" || (style.direction === "rtl") !== (flow === "row-reverse");
}

/** Whether scrolling may bring in a box that lies above the page or to its left.
 * @param {Node} node @param {DOMRect} box */
function canBeScrolledTo(node, { right, bottom }) {
  const leadsBack = (/** @type {boolean} */ isVertical) =>
    nearest(parentOf(node), (it) => beginsAtEnd(it, isVertical) && roomIn(it, isVertical) > 0) !== null;
  return (
    isInScrolledBox(node) || ((right + scrollX > 0 || leadsBack(false)) && (bottom + scrollY > 0 || leadsBack(true)))
  );
}

/** @param {Node} node */
function isInScrolledBox(node) {
  const box = nearest(parentOf(node), (it) => it.scrollTop || it.scrollLeft);
  return box !== null && box !== document.scrollingElement;
}

/** @param {{ref: number}} request */
function bringIntoView({ ref }) {
  const element = elementOf(ref);
  if (!isShown(standIn(element))) throw unusable(element, "is not visible");
  watchScrolling();
  bring(standIn(element), "center", "nearest");
  return controlOf(element);
}

/** @param {Element} element @param {ScrollLogicalPosition} block @param {ScrollLogicalPosition} inline */
function bring(element, block, inline) {
  const boxed = hasOwnBox(element) ? element : (element.firstElementChild ?? parentOf(element));
  boxed?.scrollIntoView({ block, inline, behavior: "instant" });
}
