// Child frames. Each runs its own copy of this script; the gateway says which element holds which frame.

const frameIds = /** @type {WeakMap<Element, string>} */ (new WeakMap());
const frameOwners = /** @type {Map<string, WeakRef<Element>>} */ (new Map());

/** @param {Element} owner @param {string} id */
function adoptFrame(owner, id) {
  frameIds.set(owner, id);
  frameOwners.set(id, new WeakRef(owner));
}

/** @param {Element} element */
function isFrame(element) {
  return element.localName === "iframe" || element.localName === "frame";
}

/** Where a frame's own coordinates start, and how much it is scaled.
 * @param {Element} owner */
function frameOrigin(owner) {
  const box = owner.getBoundingClientRect();
  const style = getComputedStyle(owner);
  const scale = box.width / ((owner instanceof HTMLElement && owner.offsetWidth) || 1);
  const x = box.left + (owner.clientLeft + parseFloat(style.paddingLeft)) * scale;
  const y = box.top + (owner.clientTop + parseFloat(style.paddingTop)) * scale;
  return { x, y, scale };
}

/** Turns a point in a child frame into one in this frame.
 * @param {{frame: string, x: number, y: number, hitTest: boolean}} point */
function pointFromFrame({ frame, x, y, hitTest }) {
  const owner = frameOwners.get(frame)?.deref();
  if (!owner?.isConnected) throw new Refusal("stale_ref", "its frame is gone");
  const translate = () => {
    const origin = frameOrigin(owner);
    return { x: origin.x + x * origin.scale, y: origin.y + y * origin.scale };
  };
  let point = translate();
  if (hitTest && elementAt(point.x, point.y) !== owner) {
    owner.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
    point = translate();
    if (point.y < 0 || point.y >= innerHeight) scrollBy({ top: point.y - innerHeight / 2, behavior: "instant" });
    point = translate();
    const hit = elementAt(point.x, point.y);
    if (hit !== owner) throw coveredBy(owner, hit);
  }
  return point;
}
