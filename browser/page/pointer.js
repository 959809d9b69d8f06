// Aims the mouse, and checks that it lands where it was aimed.

/** The press that is on its way. */
let expectedPress = /** @type {{element: Element, landed?: boolean} | null} */ (null);

/** Where in a box to try, as fractions of its width and height. */
const AIMS = [
  [0.5, 0.5],
  [0.2, 0.5],
  [0.8, 0.5],
  [0.5, 0.15],
  [0.5, 0.85],
  [0.03, 0.1],
  [0.97, 0.1],
  [0.03, 0.9],
  [0.97, 0.9],
];

/** Scrolls to an element and finds a point where a press reaches it and nothing else.
 * @param {{ref: number, purpose: "press" | "hover" | "drop"}} request */
function aim({ ref, purpose }) {
  const target = elementOf(ref);
  const element = standIn(target);
  const control = nearest(target, isControl) ?? target;
  if (purpose === "press" && isDisabled(control)) throw unusable(control, "is disabled");
  const parked = hoverRevealer(element);
  if (parked) return { ...pointOn(parked, "hover"), reveals: true, control: controlOf(control) };
  if (!isShown(element)) throw unusable(element, "is not visible");
  const point = pointOn(element, purpose);
  expectedPress = purpose === "press" ? { element } : null;
  watchInput();
  return { ...point, reveals: false, approachY: approachTo(element, point.x), control: controlOf(control) };
}

/** Pop-up lists may ignore the first item that the mouse enters, in case they opened under it. A hand passes over the
 * item above on its way, at the height returned.
 * @param {Element} element @param {number} x */
function approachTo(element, x) {
  const item = enclosing(element, "li");
  const [list, above] = [item?.parentElement, item?.previousElementSibling];
  if (!list || !above || getComputedStyle(list).position !== "absolute") return null;
  const y = above.getBoundingClientRect().bottom - 2;
  return isInside(elementAt(x, y), above) ? y : null;
}

/** For a control that shows only while its row is hovered, the row.
 * @param {Element} element */
function hoverRevealer(element) {
  /** @param {Element} it */
  const isOnPage = (it) => {
    const box = it.getBoundingClientRect();
    return isShown(it) && box.right + scrollX > 0 && (box.bottom + scrollY > 0 || canBeScrolledTo(it, box));
  };
  if (isOnPage(element) || !element.checkVisibility()) return null;
  const row = nearest(parentOf(element), isOnPage);
  return row && row !== document.body && !matchesCss(row, ":hover") ? row : null;
}

/** Tries the element where it is, then scrolled to places that a fixed bar may leave free.
 * @param {Element} element @param {string} purpose */
function pointOn(element, purpose) {
  /** @param {Element | null} hit */
  const isReached = (hit) =>
    purpose === "press" ? pressReaches(hit, element) : isInside(hit, element) || labelledBy(hit) === element;
  let obstacle = null;
  for (const block of /** @type {const} */ ([null, "center", "end", "start"])) {
    if (block) bring(element, block, block);
    for (const point of pointsInView(element)) {
      const hit = elementAt(point.x, point.y);
      if (isReached(hit)) return { ...point, scrolled: block !== null };
      if (block) obstacle ??= hit;
    }
  }
  throw coveredBy(element, obstacle);
}

/** @param {Element} element */
function pointsInView(element) {
  return drawnBoxes(element).flatMap((box) => {
    const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
    const [width, height] = [Math.min(box.right, innerWidth) - left, Math.min(box.bottom, innerHeight) - top];
    if (width <= 0 || height <= 0) return [];
    return AIMS.map(([across = 0, down = 0]) => ({ x: left + width * across, y: top + height * down }));
  });
}

/** @param {Element | null} hit */
function labelledBy(hit) {
  const label = nearest(hit, (it) => it instanceof HTMLLabelElement || (isControl(it) && it.localName !== "input"));
  return label instanceof HTMLLabelElement ? label.control : null;
}

/** Whether a press on `hit` is a press on `element`, and not on some other control inside or over it.
 * @param {Element | null} hit @param {Element} element */
function pressReaches(hit, element) {
  const reached = nearest(hit, (it) => it === element || isControl(it));
  if (reached === element || labelledBy(hit) === element) return true;
  if (!reached) return false;
  if (element instanceof HTMLLabelElement && element.control === reached) return true;
  // Text inside a button may take no pointer events itself.
  if (isInside(element, reached)) return !isControl(element);
  // A wrapper around one control, such as a web component, is that control.
  const isWrapper = isInside(reached, element) && controlsIn(element).length === 1;
  const isRoomy = isField(reached) || areaOf(reached) < areaOf(element) / 2;
  const isContainer = isRoomy && !isControl(element) && !shadowOf(element);
  return isWrapper && !isContainer && describe(reached).name === describe(element).name;
}

/** @param {Element} element */
function areaOf(element) {
  const { width, height } = element.getBoundingClientRect();
  return width * height;
}

/** @param {Element} element */
function controlsIn(element) {
  const found = /** @type {Element[]} */ ([]);
  eachChild(
    element,
    (child) => child instanceof Element && found.push(...(isControl(child) ? [child] : controlsIn(child))),
  );
  return found;
}

/** @param {Element} element @param {Element | null} hit */
function coveredBy(element, hit) {
  if (!hit || isInside(element, hit))
    return unusable(element, "cannot be reached: it is off screen, inert or takes no pointer events");
  if (isInside(hit, element))
    return unusable(element, `is filled by ${mention(nearest(hit, isControl) ?? hit)}; act on that instead`);
  const cover = nearest(hit, (it) => /fixed|sticky/.test(getComputedStyle(it).position)) ?? hit;
  return new Refusal("covered", `${mention(element)} is covered by ${mention(cover)}; close that first`);
}

/** @param {Element} element @param {string} why */
function unusable(element, why) {
  return new Refusal("not_actionable", `${mention(element)} ${why}`);
}

/** Long text is cut at a space, so that no part of a secret is left behind where redaction would miss it.
 * @param {Element} element */
function mention(element) {
  const { role, name: whole } = describe(element);
  const name = holdsPiece(element) ? "•" : whole;
  const id = element.getAttribute("id");
  const short = name.length > 120 ? `${name.slice(0, 120).replace(/[\d -]*\S*$/, "")}…` : name;
  return `${role}${id && !isControl(element) ? `#${id}` : ""}${name ? ` ${JSON.stringify(short)}` : ""}`;
}

/** Whether the expected press landed, or null if none came. One that missed was swallowed, so it is safe to repeat. */
function pressLanded() {
  const landed = expectedPress?.landed ?? null;
  expectedPress = null;
  return landed;
}

/** The page may move between aiming and pressing. */
function guardPresses() {
  for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "dblclick"]) {
    listenFirst(type, (event) => {
      if (!expectedPress) return;
      const { clientX, clientY } = /** @type {MouseEvent} */ (event);
      if (expectedPress.landed === undefined) {
        expectedPress.landed = pressReaches(elementAt(clientX, clientY), expectedPress.element);
        // Saves the gateway the question, if it gets there in time.
        if (expectedPress.landed) tellGateway({ hasLanded: true });
      }
      if (!expectedPress.landed) swallow(event);
    });
  }
}
