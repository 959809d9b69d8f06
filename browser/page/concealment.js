// How an element's place, size and effects keep it from being seen. In doubt it is seen, since losing text is worse.

/** Hostile content brings its style along in an attribute, so one that could hide text earns a closer look. */
const MAY_CONCEAL = /opacity|filter|clip|position|margin|transform|scale|rotate|zoom|\\/i;

/** Text is past reading below this opacity, drawn at this share of its area, or blurred by so many pixels. */
const [FAINT, SHRUNK, BLURRED] = [0.05, 1 / 400, 16];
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
    /** The element that last clipped its content, and whether only its overflow or its place did. */
    this.clipper = /** @type {{element: Element, by: "shape" | "overflow" | "place"} | null} */ (null);
    this.animated = /** @type {Set<Element | null> | null} */ (null);
  }

  /** The surroundings, with what the element adds to them.
   * @param {Element} element @param {CSSStyleDeclaration} style @param {DOMRect} box @param {number} around
   * @param {{isInline: boolean, isBlock: boolean, isSuspect: boolean}} kind */
  of(element, style, box, around, { isInline, isBlock, isSuspect }) {
    if (element === this.body || element === this.root) return around;
    // An inline box is never taken out of the flow, and clips nothing.
    if (isInline && !isSuspect && !this.isBeforePage(box)) return around;
    const { position, clipPath } = style;
    if (position === "fixed" || (position === "absolute" && around & CLIPPED && this.escapes(element, box)))
      around &= ~CLIPPED;
    if (around & CLIPPED) return around;
    const cut = cutToNothing(style, box, position, clipPath);
    if (cut && (!isInline || cut === "shape")) return this.clip(element, cut, around);
    if (!(around & FADED && position !== "fixed") && this.isOffScreen(element, box, position)) {
      // A row's actions and a fly-out menu come back when what holds them is hovered.
      const isParked =
        position === "relative" ? !(isInline && isSuspect) : position === "absolute" && matchesCss(element, "li > ul");
      return isParked ? around | FADED : this.clip(element, "place", around);
    }
    if (around & TEXTLESS) return around;
    const isEffaced =
      clipsAll(clipPath, box) || isShrunk(element, style, box, isSuspect) || (isSuspect && isFaint(style));
    if (isEffaced && !this.isAnimated(element)) return around | FADED;
    return isBlock ? (around & ~(OVERHANGING | PUSHED)) | this.indentation(style, box) : around;
  }

  /** Whether the node's text lies out of sight, although its block does not.
   * @param {Node} node @param {number} around */
  hidesLines(node, around) {
    if (!(around & OVERHANGING)) return (around & PUSHED) !== 0;
    this.range.selectNodeContents(node);
    const box = this.range.getBoundingClientRect();
    return box.width > 0 && this.isBeforePage(box) && !canBeScrolledTo(node, box);
  }

  /** @param {Element} element */
  isFadingIn(element) {
    return this.isAnimated(nearest(element, (it) => getComputedStyle(it).opacity === "0"));
  }

  /** An element's own list takes as long to make as its whole scope's.
   * @param {Element | null} element */
  isAnimated(element) {
    this.animated ??= new Set(runningAnimations().map((it) => /** @type {KeyframeEffect} */ (it.effect).target));
    return element !== null && this.animated.has(element);
  }

  /** @param {Element} element @param {"shape" | "overflow" | "place"} by @param {number} around */
  clip(element, by, around) {
    this.clipper = { element, by };
    return around | CLIPPED;
  }

  /** For an element with an absolute position, which only its containing block and those above can clip.
   * @param {Element} element @param {DOMRect} box */
  escapes(element, box) {
    if (this.clipper?.by !== "overflow") return this.clipper?.by === "place" && !this.isOutside(box);
    return element instanceof HTMLElement && !isInside(element.offsetParent, this.clipper.element);
  }

  /** @param {Element} element @param {DOMRect} box @param {string} position */
  isOffScreen(element, box, position) {
    if (!this.isOutside(box) || box.width === 0 || box.height === 0) return false;
    if (position === "fixed") return true;
    const isFarAside = position === "absolute" && (box.left > this.width + FAR || box.right + this.scrolled.x < -FAR);
    return isFarAside ? !isInScrolledBox(element) : this.isBeforePage(box) && !canBeScrolledTo(element, box);
  }

  /** A block may be in sight while its lines begin somewhere else.
   * @param {CSSStyleDeclaration} style @param {DOMRect} box */
  indentation(style, box) {
    const written = style.textIndent;
    const indent = pixels(written, box.width);
    const isPastEnd =
      indent > 0 && indent >= box.width && style.overflowX !== "visible" && style.textWrapMode === "nowrap";
    if (parseFloat(written) < -900 || isPastEnd) return PUSHED;
    return box.left + this.scrolled.x + indent < -OVERHANG ? OVERHANGING : 0;
  }

  /** @param {DOMRect} box */
  isOutside(box) {
    return box.right <= 0 || box.bottom <= 0 || box.left >= this.width || box.top >= this.height;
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

/** What leaves nothing of the box, if anything does.
 * @param {CSSStyleDeclaration} style @param {DOMRect} box */
function cutToNothing(style, { width, height }, position = style.position, clipPath = style.clipPath) {
  if (clipPath !== "none" && /^inset\((50|100)%\)$/.test(clipPath)) return "shape";
  if (position === "absolute" && /^rect\(([01]px,? ?){4}\)$/.test(style.clip)) return "shape";
  if (width > 1 && height > 1) return undefined;
  if (style.transform.startsWith("matrix(0, 0, 0,")) return "shape";
  const clips = (width <= 1 && style.overflowX !== "visible") || (height <= 1 && style.overflowY !== "visible");
  return clips || /paint|content|strict/.test(style.contain) ? "overflow" : undefined;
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
  if (!(width <= 1 || height <= 1 || isSuspect) || !builtIn(element, "firstChild")) return false;
  // The faces of a cube are in sight while the cube's own plane is seen edge on.
  if (style.transformStyle === "preserve-3d") return false;
  const { offsetWidth, offsetHeight, currentCSSZoom } = /** @type {HTMLElement} */ (element);
  return currentCSSZoom ** 2 < SHRUNK || width * height < offsetWidth * offsetHeight * SHRUNK;
}

/** @param {CSSStyleDeclaration} style */
function isFaint({ opacity, filter }) {
  const amount = (/** @type {RegExp} */ effect) => Number(effect.exec(filter)?.[1] ?? NaN);
  return Number(opacity) < FAINT || amount(/opacity\(([^)]+)\)/) < FAINT || amount(/blur\(([^)]+)px\)/) > BLURRED;
}

/** @param {string} length @param {number} whole What a percentage is a share of. */
function pixels(length, whole) {
  return length.endsWith("%") ? (parseFloat(length) * whole) / 100 : parseFloat(length);
}
