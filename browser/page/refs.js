// Refs are bound to nodes. The gateway hands out the numbers, so none is used twice in a session.

const elementsByRef = /** @type {Map<number, WeakRef<Element>>} */ (new Map());
const refsByElement = /** @type {WeakMap<Element, number>} */ (new WeakMap());
let nextRef = 0;
let highestRef = 0;

/** `known` is the highest ref here that the gateway has recorded. @typedef {{next: number, known: number}} Numbering */

/** @param {Numbering} numbering */
function continueNumbering({ next, known }) {
  // A reply that came too late was never recorded, and its numbers may since have gone to another frame.
  if (highestRef > known) for (const ref of elementsByRef.keys()) if (ref > known) elementsByRef.delete(ref);
  [nextRef, highestRef] = [next, known];
}

/** @param {Element} element */
function refOf(element) {
  const known = refsByElement.get(element);
  if (known !== undefined && elementsByRef.get(known)?.deref() === element) return known;
  highestRef = nextRef++;
  refsByElement.set(element, highestRef);
  elementsByRef.set(highestRef, new WeakRef(element));
  return highestRef;
}

/** @param {number} ref */
function elementOf(ref) {
  const element = elementsByRef.get(ref)?.deref();
  if (!element?.isConnected) throw new Refusal("stale_ref", `@e${ref} has left the page`);
  return element;
}
