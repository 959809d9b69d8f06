// What a picture of the page would show, so that the gateway can cover the secrets in it.

/** @typedef {{x: number, y: number, width: number, height: number}} Box */

/** The sources of the last `inkTexts`. */
let inked = /** @type {(Text | Element)[]} */ ([]);
let veils = /** @type {Animation[]} */ ([]);

/** Every piece of text that can be drawn, in order. A line break sets off those that do not run on. */
function inkTexts() {
  const texts = /** @type {string[]} */ ([]);
  inked = [];
  for (const scope of allScopes()) {
    const unrendered = new Set(queryAll([...UNRENDERED_TAGS].join(), [scope]).flatMap((it) => [...it.childNodes]));
    const walker = document.createTreeWalker(scope, NodeFilter.SHOW_TEXT);
    for (let node = walker.nextNode(); node; node = walker.nextNode()) {
      if (unrendered.has(/** @type {Text} */ (node))) continue;
      inked.push(/** @type {Text} */ (node));
      texts.push(/** @type {Text} */ (node).data);
    }
    for (const element of scope.querySelectorAll("input, textarea, select, img[alt]")) {
      inked.push(element);
      texts.push(
        `\n${rawValue(element) || element.getAttribute("placeholder") || element.getAttribute("alt") || element.getAttribute("value") || ""}\n`,
      );
    }
  }
  return texts;
}

/** @param {{indexes: number[]}} request Positions in the last `inkTexts`. @returns {Box[][]} */
function inkBoxes({ indexes }) {
  const range = new Range();
  return indexes.map((index) => {
    const source = inked[index];
    if (source instanceof Text) range.selectNode(source);
    return source ? [...(source instanceof Text ? range : source).getClientRects()].map(plainBox) : [];
  });
}

/** Filled secret fields, which are covered whatever they hold, and child frames, which have ink of their own. */
function inkAlways() {
  const frames = knownElements("iframe", "frame")
    .filter(isShown)
    .map((owner) => {
      return {
        id: frameIds.get(owner) ?? "",
        box: plainBox(owner.getBoundingClientRect()),
        origin: frameOrigin(owner),
      };
    });
  const viewport = { x: scrollX, y: scrollY, width: innerWidth, height: innerHeight };
  const { scrollWidth, scrollHeight } = document.documentElement ?? { scrollWidth: 0, scrollHeight: 0 };
  return {
    fields: filledSecretFields().map((it) => plainBox(it.getBoundingClientRect())),
    frames,
    viewport,
    page: { x: 0, y: 0, width: scrollWidth, height: scrollHeight },
  };
}

function filledSecretFields() {
  return knownElements("input", "textarea", "select").filter((field) => secretKind(field) && rawValue(field));
}

/** @param {DOMRect} box @returns {Box} */
function plainBox({ x, y, width, height }) {
  return { x, y, width, height };
}

/** The links that a PDF would carry. */
function inkLinks() {
  const links = /** @type {HTMLAnchorElement[]} */ (queryAll("a[href]", knownScopes()));
  inked.push(...links);
  return links.map((link) => `\n${link.href}\n`);
}

/** A PDF is laid out anew and keeps its text, so secrets are taken out of it, by animations, which leave the DOM alone.
 * @param {{indexes: number[]}} request */
function veil({ indexes }) {
  const holders = indexes.flatMap((index) => {
    const source = inked[index];
    return (source instanceof Text ? parentOf(source) : source) ?? [];
  });
  const hidden = { visibility: "hidden", opacity: 0 };
  veils.push(...[...holders, ...filledSecretFields()].map((it) => it.animate([hidden, hidden], { duration: 1e9 })));
}

function unveil() {
  for (const animation of veils) animation.cancel();
  veils = [];
}
