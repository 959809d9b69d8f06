// Controls that have no role.

const NEVER_ROLELESS = new Set(["html", "body", "label"]);
const DRAG_CLASS = /(^|[\s_-])(draggable|(drag|sortable)[_-]?handle)(\s|$)/i;

/** The selectors of each style sheet's rules that give a pointer cursor. */
const pointerSelectors = /** @type {WeakMap<CSSStyleSheet, {count: number, selectors: string[]}>} */ (new WeakMap());

/** Recognises controls that have no role, by the signs that a page gives to people. */
class Affordances {
  constructor() {
    const selectors = [...document.styleSheets].flatMap(pointerSelectorsOf);
    /** `:is` forgives a selector that it cannot parse.
     * @param {string[]} list */
    const anyOf = (list) => (list.length ? `:is(${list.join(",").replaceAll(":hover", ":is(*)")})` : "");
    this.pointing = anyOf(selectors);
    this.pointingOnHover = anyOf(selectors.filter((selector) => selector.includes(":hover")));
  }

  /** @param {Element} element @param {CSSStyleDeclaration} style
   * @returns {"draggable" | "clickable" | "focusable" | undefined} */
  of(element, style) {
    if (NEVER_ROLELESS.has(element.localName)) return;
    const cursor = style.cursor;
    if (cursor === "pointer" || (this.pointingOnHover && matchesCss(element, this.pointingOnHover))) return "clickable";
    if (cursor === "grab" || cursor === "move") return "draggable";
    if (!element.hasAttributes()) return;
    // An anchor that leads nowhere and marks no place is there for a script.
    if (element.localName === "a" && matchesCss(element, "[title], [class]:not([name], [id])")) return "clickable";
    if (element.hasAttribute("onclick")) return "clickable";
    if (element.getAttribute("draggable") === "true" || DRAG_CLASS.test(element.getAttribute("class") ?? "")) {
      return "draggable";
    }
    if (element.getAttribute("tabindex") === "0" && !element.firstChild && !isFrame(element)) return "focusable";
  }

  /** The cursor is inherited, so inside a clickable row a control is an icon or a list item that asks for one itself.
   * @param {Element} element */
  withinRow(element) {
    if (element.hasAttribute("onclick")) return "clickable";
    const isPart = element.localName !== "li" && textOf(element).trim();
    return !isPart && this.pointing && matchesCss(element, this.pointing) ? "clickable" : undefined;
  }
}

/** @param {CSSStyleSheet} sheet */
function pointerSelectorsOf(sheet) {
  /** @param {CSSRule} rule @returns {string[]} */
  const read = (rule) => {
    if (rule instanceof CSSStyleRule) return rule.style.cursor === "pointer" ? [rule.selectorText] : [];
    if (rule instanceof CSSImportRule && rule.styleSheet) return pointerSelectorsOf(rule.styleSheet);
    return rule instanceof CSSGroupingRule ? [...rule.cssRules].flatMap(read) : [];
  };
  try {
    const count = sheet.cssRules.length;
    const known = pointerSelectors.get(sheet);
    if (known?.count === count) return known.selectors;
    const selectors = [...sheet.cssRules].flatMap(read);
    pointerSelectors.set(sheet, { count, selectors });
    return selectors;
  } catch {
    // Another origin's sheet cannot be read.
    return [];
  }
}
