// A secret that is spread over several nodes, as in a row of boxes or by a highlight. No piece would be known by itself.

/** Each text that holds a piece, and how it reads instead. All of it is masked, as the rest may be part of another secret. */
function secretPieces() {
  const pieces = /** @type {Map<Node, string>} */ (new Map());
  const whole = shownSecrets.size > 0 ? (document.body?.textContent?.replace(/\s/g, "") ?? "") : "";
  const echoed = [...shownSecrets].filter((secret) => whole.includes(secret));
  if (echoed.length === 0) return pieces;
  const echoes = echoed
    .flatMap((secret) => [...whole.matchAll(new RegExp(secret.replace(/\W/g, "\\$&"), "g"))])
    .map(({ index, 0: secret }) => ({ start: index, end: index + secret.length }));
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let from = 0, to = 0; walker.nextNode(); from = to) {
    to = from + textOf(walker.currentNode).replace(/\s/g, "").length;
    const isPiece = echoes.some(({ start, end }) => start < to && end > from && (start < from || end > to));
    if (isPiece && to > from) pieces.set(walker.currentNode, "•");
  }
  return pieces;
}

/** @param {Element} element */
function holdsPiece(element) {
  return withAncestors(secretPieces().keys()).has(element);
}

/** The nodes, and all that they are in.
 * @param {Iterable<Node>} nodes */
function withAncestors(nodes) {
  const found = /** @type {Set<Node>} */ (new Set());
  for (const node of nodes) {
    for (let it = /** @type {Node | null} */ (node); it && !found.has(it); it = parentOf(it)) found.add(it);
  }
  return found;
}
