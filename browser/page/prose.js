// Gathers the text between two lines of a snapshot, with the breaks that a reader sees and the markup does not have.

/** The gateway prints these as a space and as `^`, once it knows that they do not cut a secret in two. */
const [GAP, RAISED] = SETTINGS.seams;
/** Keeps the place of an empty cell, and is gone when the line is tidied. */
const BLANK = "\u200b";

const PRICE = /\p{Sc}\s?\d|\d\s?\p{Sc}/u;
const WORD_CHARACTER = /[\p{L}\p{N}\p{Sc}]/u;
const DIGIT = /\d/;
/** In pixels. */
const NARROWEST_GAP = 3;

class Prose {
  constructor() {
    this.text = "";
    /** What holds the last text, if that ends in the middle of a word. */
    this.openHolder = /** @type {Node | null} */ (null);
    this.lastCharacter = "";
    this.range = new Range();
  }

  /** @param {string} text @param {Node} holder */
  add(text, holder) {
    if (text === "") return;
    const first = text.charAt(0);
    if (this.openHolder && WORD_CHARACTER.test(first)) this.text += this.seam(this.openHolder, holder, first);
    this.text += text;
    this.lastCharacter = text.charAt(text.length - 1);
    this.openHolder = WORD_CHARACTER.test(this.lastCharacter) ? holder : null;
  }

  /** @param {Element} cell */
  beginCell(cell) {
    this.openHolder = null;
    if (this.text.trim()) this.text += " | ";
    else if (isEmptyUnderHeading(cell)) this.text = BLANK;
  }

  /** Ends the line, and returns it. */
  take() {
    if (this.text === "") return "";
    const line = tidy(this.text.trim());
    this.text = "";
    this.openHolder = null;
    return line.endsWith("|") ? line.replace(/(^| )\|( \|){0,99}$/, "") : line;
  }

  /** @param {Node} before @param {Node} after @param {string} first */
  seam(before, after, first) {
    const [left, right] = [this.boxesOf(before).at(-1), this.boxesOf(after)[0]];
    if (!left || !right) return "";
    const isOneLine = right.top < left.bottom - NARROWEST_GAP && left.top < right.bottom - NARROWEST_GAP;
    // One run of text may wrap in the middle of a word.
    if (!isOneLine) return runOf(before) === runOf(after) ? "" : GAP;
    // So may padding stand there, around a highlight, or around a piece of code before its plural.
    const least = /\p{Ll}/u.test(first) ? left.height / 2 : NARROWEST_GAP;
    if (Math.max(right.left - left.right, left.left - right.right) >= least)
      return [before, after].some(isHighlight) ? "" : GAP;
    // Cents and exponents would join the number before them.
    if (!DIGIT.test(this.lastCharacter) || !DIGIT.test(first)) return "";
    if (left.bottom - right.bottom > left.height / 4) return RAISED;
    return Math.abs(left.height - right.height) > 1 ? GAP : "";
  }

  /** @param {Node} holder */
  boxesOf(holder) {
    this.range.selectNodeContents(holder);
    return [...this.range.getClientRects()];
  }
}

/** @param {Node} holder */
function elementHolding(holder) {
  return holder instanceof Element ? holder : parentOf(holder);
}

/** The box in whose lines the text flows. A drawing places each of its texts itself.
 * @param {Node} holder */
function runOf(holder) {
  return nearest(elementHolding(holder), (it) => it instanceof SVGElement || getComputedStyle(it).display !== "inline");
}

/** @param {Node} holder */
function isHighlight(holder) {
  return elementHolding(holder)?.localName === "mark";
}

/** A table with no headings is most often layout, and its empty cells are spacers.
 * @param {Element} cell */
function isEmptyUnderHeading(cell) {
  if (!(cell instanceof HTMLTableCellElement) || cell.firstElementChild || cell.textContent?.trim()) return false;
  return Boolean(cell.closest("table")?.rows[0]?.querySelector("th"));
}

/** Whether the text is a price that no longer holds. The line is drawn by its own element, or by one close above.
 * @param {string} text @param {Level} level @param {Level[]} above */
function isStruckPrice(text, level, above) {
  if (text.length > 40 || !PRICE.test(text)) return false;
  const strikes = (/** @type {Level} */ it) => it.style?.textDecorationLine.includes("line-through");
  return strikes(level) || (!level.isBlock && above.slice(-2).some(strikes));
}
