// Text that is laid out, and still cannot be read. In doubt it counts as legible, since losing text is worse.

/** @typedef {{channels: number[], alpha: number}} Colour */
/** A colour, and the element that paints it: none for the bare page. @typedef {Colour & {owner: Element | null}} Backdrop */

/** The least difference in a colour channel, out of 255, that a reader makes out. */
const FAINTEST = 10;
const SMALLEST = 3;
const BAND_HEIGHT = 500;
const PICTURE_TAGS = new Set("img svg video canvas iframe object embed".split(" "));
/** These can set text off from a background of its own colour. */
const EFFECTS = "background-image border-image-source box-shadow text-shadow filter backdrop-filter".split(" ");

let palette = /** @type {OffscreenCanvasRenderingContext2D | null} */ (null);

class Legibility {
  constructor() {
    this.colours = /** @type {Map<string, Colour>} */ (new Map());
    this.backdrops = /** @type {Map<Element | null, Backdrop>} */ (new Map());
    /** All that is painted on the page, by horizontal band. */
    this.bands = /** @type {[Element, DOMRect][][] | null} */ (null);
  }

  /** @param {Element} element @param {CSSStyleDeclaration} style @param {boolean} isBlock */
  allows(element, style, isBlock) {
    const size = parseFloat(style.fontSize);
    // A drawing has units of its own.
    if (size < SMALLEST && (size === 0 || !(element instanceof SVGElement))) return false;
    if (isBlock && style.contentVisibility === "hidden") return false;
    const ink = this.colour(style.webkitTextFillColor);
    const backdrop = this.backdrop(element, style);
    if (!blendsWith(ink, backdrop) || element instanceof SVGElement) return true;
    if (parseFloat(style.webkitTextStrokeWidth) > 0) return true;
    if (ink.alpha === 0) return nearest(element, (it) => getComputedStyle(it).backgroundClip === "text") !== null;
    if (backdrop.owner && style.position === "absolute" && liesBeside(element, backdrop.owner)) return true;
    const last = nearest(element, (it) => it === backdrop.owner || hasEffect(it));
    return (last !== null && hasEffect(last)) || this.liesOnPaint(element);
  }

  /** @param {string} written */
  colour(written) {
    let colour = this.colours.get(written);
    if (!colour) {
      const [red = NaN, green = NaN, blue = NaN, alpha = 1] =
        /^rgba?\((.*)\)$/.exec(written)?.[1]?.split(",").map(Number) ?? inSrgb(written);
      colour = { channels: [red, green, blue], alpha };
      this.colours.set(written, colour);
    }
    return colour;
  }

  /** @param {Element | null} element @param {CSSStyleDeclaration} [style] @returns {Backdrop} */
  backdrop(element, style) {
    let backdrop = this.backdrops.get(element);
    if (backdrop) return backdrop;
    if (element) {
      const own = this.colour((style ?? getComputedStyle(element)).backgroundColor);
      backdrop =
        own.alpha > 0 ? { channels: own.channels, alpha: own.alpha, owner: element } : this.backdrop(parentOf(element));
    } else {
      // A frame lets its parent show through, and a page that asks for dark colours may get them.
      const isWhite = window === top && /light|normal/.test(getComputedStyle(document.documentElement).colorScheme);
      const isAsked = document.querySelector("meta[name=color-scheme][content=dark]") !== null;
      backdrop = { channels: [255, 255, 255], alpha: isWhite && !isAsked ? 1 : 0, owner: null };
    }
    this.backdrops.set(element, backdrop);
    return backdrop;
  }

  /** Whether the element shares its place with a picture or a coloured box, as the caption of a photograph does.
   * @param {Element} element */
  liesOnPaint(element) {
    const own = element.getBoundingClientRect();
    this.bands ??= this.paintedBands();
    return (this.bands[bandAt((own.top + own.bottom) / 2)] ?? []).some(
      ([other, box]) => overlap(own, box) && !isInside(element, other),
    );
  }

  paintedBands() {
    const bands = /** @type {[Element, DOMRect][][]} */ ([]);
    eachElement((element) => {
      const hasColour = this.colour(getComputedStyle(element).backgroundColor).alpha > 0;
      if (!hasColour && !PICTURE_TAGS.has(element.localName) && !hasEffect(element)) return;
      const box = element.getBoundingClientRect();
      for (let band = bandAt(box.top); band <= bandAt(box.bottom); band++) {
        bands[band] ??= [];
        bands[band]?.push([element, box]);
      }
    });
    return bands;
  }
}

/** Only painting converts a colour from another space, such as `oklch`.
 * @param {string} written */
function inSrgb(written) {
  palette ??= new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  if (!palette) return [];
  palette.reset();
  palette.fillStyle = written;
  palette.fillRect(0, 0, 1, 1);
  const [red = NaN, green = NaN, blue = NaN, alpha = NaN] = palette.getImageData(0, 0, 1, 1).data;
  return [red, green, blue, alpha / 255];
}

/** @param {Colour} ink @param {Colour} backdrop */
function blendsWith(ink, backdrop) {
  if (ink.alpha === 0) return true;
  const isClose = (/** @type {number} */ channel, /** @type {number} */ index) =>
    Math.abs(channel - (backdrop.channels[index] ?? NaN)) * ink.alpha < FAINTEST;
  return backdrop.alpha === 1 && ink.channels.every(isClose);
}

/** As a label lies under the dot of a step.
 * @param {Element} element @param {Element} owner */
function liesBeside(element, owner) {
  if (owner.localName === "body" || owner.localName === "html") return false;
  const isApart = !overlap(element.getBoundingClientRect(), owner.getBoundingClientRect());
  return isApart && getComputedStyle(owner).overflow === "visible";
}

/** @param {Element} element */
function hasEffect(element) {
  const style = getComputedStyle(element);
  return (
    EFFECTS.some((property) => style.getPropertyValue(property) !== "none") ||
    style.mixBlendMode !== "normal" ||
    ["::before", "::after"].some((pseudo) => /absolute|fixed/.test(getComputedStyle(element, pseudo).position))
  );
}

/** @param {DOMRect} one @param {DOMRect} other */
function overlap(one, other) {
  return other.left < one.right && other.right > one.left && other.top < one.bottom && other.bottom > one.top;
}

/** @param {number} y */
function bandAt(y) {
  return Math.floor(y / BAND_HEIGHT);
}
