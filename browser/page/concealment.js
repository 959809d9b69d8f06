// How an element's place, size and effects keep it from being seen. In doubt it is seen, since losing text is worse.

/** Hostile content brings its style along in an attribute, so one that could hide text earns a closer look. */
const MAY_CONCEAL = /opacity|filter|clip|position|margin|transform|scale|rotate|zoom|spacing|\\/i;

/** Text is past reading below this opacity, in a box this many pixels across, or drawn at this share of its area. */
const [FAINT, THIN, SHRUNK] = [0.05, 3, 1 / 40];
/** A grid's gutter or a hanging indent reaches less far over the page's edge, in pixels. */
const OVERHANG = 100;
/** Nobody scrolls this far sideways to an element that stands by itself. */
const FAR = 2000;

class Concealment {
  constructor() {
    this.root = document.documentElement;
    this.body = document.body;
    this.height = innerHeight;
    this.width = innerWidth;
    this.scrolled = { x: scrollX, y: scrollY };
    this.range = new Range();
  }

  /** The surroundings, with what the element adds to them.
   * @param {Element} element @param {CSSStyleDeclaration} style @param {DOMRect} box @param {number} around
   * @param {{isInline: boolean, isBlock: boolean, isSuspect: boolean}} kind */
  of(element, style, box, around, { isInline, isBlock, isSuspect }) {
    if (element === this.body || element === this.root) return around;
    // An inline box is never taken out of the flow, and clips nothing.
    if (isInline && !isSuspect && !this.isBeforePage(box)) return around;
    const { position, clipPath } = style;
    if (position === "fixed") around &= ~CLIPPED;
    if (!isInline && isCutToNothing(style, box, position)) return around | CLIPPED;
    if (/^inset\((50|100)%\)$/.test(clipPath)) return around | CLIPPED;
    around |= this.offScreen(element, box, around, position);
    if (around & TEXTLESS) return around;
    const isEffaced =
      clipsAll(clipPath, box) || isShrunk(element, style, box, isSuspect) || (isSuspect && isFaint(style));
    if (isEffaced && !isAnimated(element)) return around | FADED;
    return isBlock ? (around & ~OVERHANGING) | this.indentation(style, box) : around;
  }

  /** @param {Element} element @param {DOMRect} box @param {number} around @param {string} position */
  offScreen(element, box, around, position) {
    const isOutside = box.right <= 0 || box.bottom <= 0 || box.left >= this.width || box.top >= this.height;
    if (!isOutside || box.width === 0 || box.height === 0) return 0;
    if (position === "fixed") return CLIPPED;
    const isFarAside = position === "absolute" && (box.left > this.width + FAR || box.right + this.scrolled.x < -FAR);
    if (!(this.isBeforePage(box) || isFarAside) || around & (FADED | CLIPPED)) return 0;
    if (isFarAside ? isInScrolledBox(element) : canBeScrolledTo(element)) return 0;
    // A row's actions and a fly-out menu come back when what holds them is hovered.
    const isParked = position === "relative" || (position === "absolute" && matchesCss(element, "li > ul"));
    return isParked ? FADED : CLIPPED;
  }

  /** A block may be in sight while its lines begin somewhere else.
   * @param {CSSStyleDeclaration} style @param {DOMRect} box */
  indentation(style, box) {
    const indent = pixels(style.textIndent, box.width);
    const isPushedOut =
      indent > 0 && indent >= box.width && style.overflowX !== "visible" && style.textWrapMode === "nowrap";
    if (indent < -900 || isPushedOut) return NAMED;
    return box.left + this.scrolled.x + indent < -OVERHANG ? OVERHANGING : 0;
  }

  /** Whether the text itself lies off the page, whatever its box does.
   * @param {Node} node */
  isOffPage(node) {
    this.range.selectNodeContents(node);
    const box = this.range.getBoundingClientRect();
    return box.width > 0 && this.isBeforePage(box) && !canBeScrolledTo(node);
  }

  /** @param {DOMRect} box */
  isBeforePage(box) {
    return box.right + this.scrolled.x <= 0 || box.bottom + this.scrolled.y <= 0;
  }
}

/** @param {Element} element */
function mayConceal(element) {
  const written = element.getAttribute("style");
  return written !== null && MAY_CONCEAL.test(written);
}

/** @param {CSSStyleDeclaration} style @param {DOMRect} box @param {string} position */
function isCutToNothing(style, box, position) {
  const isFlat = box.width <= 1 || box.height <= 1;
  if (isFlat && (style.overflow !== "visible" || style.transform.startsWith("matrix(0, 0, 0,"))) return true;
  return position === "absolute" && /^rect\(([01]px,? ?){4}\)$/.test(style.clip);
}

/** @param {string} clipPath @param {DOMRect} box */
function clipsAll(clipPath, { width, height }) {
  if (clipPath === "none") return false;
  const [, shape, written = ""] = /^(\w+)\(([^()]*?)(?: (?:round|at) [^()]*)?\)/.exec(clipPath) ?? [];
  const lengths = written.split(/,? /).filter((it) => !/evenodd|nonzero/.test(it));
  if (shape === "circle" || shape === "ellipse") return lengths.some((it) => parseFloat(it) === 0);
  if (shape === "inset") {
    const [top = "", right = top, bottom = top, left = right] = lengths;
    return (
      pixels(top, height) + pixels(bottom, height) >= height || pixels(left, width) + pixels(right, width) >= width
    );
  }
  const isLine = (/** @type {number} */ size, /** @type {number} */ axis) =>
    lengths.every((it, index) => index % 2 !== axis || pixels(it, size) === pixels(lengths[axis] ?? "", size));
  return shape === "polygon" && [width, height].some(isLine);
}

/** @param {Element} element @param {CSSStyleDeclaration} style @param {DOMRect} box @param {boolean} isSuspect */
function isShrunk(element, style, { width, height }, isSuspect) {
  const isThin = width <= THIN || height <= THIN;
  if (!(isThin || isSuspect) || !builtIn(element, "firstChild")) return false;
  if (
    isThin &&
    style.display !== "inline" &&
    (style.overflow !== "visible" || /paint|content|strict/.test(style.contain))
  )
    return true;
  const { offsetWidth, offsetHeight, currentCSSZoom } = /** @type {HTMLElement} */ (element);
  return currentCSSZoom ** 2 < SHRUNK || width * height < offsetWidth * offsetHeight * SHRUNK;
}

/** @param {CSSStyleDeclaration} style */
function isFaint({ opacity, filter, letterSpacing, fontSize }) {
  const amount = (/** @type {RegExp} */ effect) => Number(effect.exec(filter)?.[1] ?? NaN);
  const size = parseFloat(fontSize);
  return (
    Number(opacity) < FAINT ||
    amount(/opacity\(([^)]+)\)/) < FAINT ||
    amount(/blur\(([^)]+)px\)/) > size ||
    pixels(letterSpacing, size) < -size / 2
  );
}

/** @param {string} length @param {number} whole What a percentage is a share of. */
function pixels(length, whole) {
  return length.endsWith("%") ? (parseFloat(length) * whole) / 100 : parseFloat(length);
}
