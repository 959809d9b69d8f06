// The walk behind every snapshot: what a person would see, as a flat list. The gateway redacts, cuts and prints it.

/**
 * Role, name, ref (0 for none), place, states, value. A frame's value is its id.
 * @typedef {[string, string, number, number, string[], string]} Item
 */
const [IN_DIALOG, IN_VIEWPORT, BELOW, ABOVE] = [0, 1, 2, 3];

/** How an element's surroundings affect it. Bits of one number, since the walk passes them down for every element. */
const FADED = 1; // Transparent, or parked out of sight until hovered: its controls count and its text does not.
const CLIPPED = 2; // Off screen or cut to nothing.
const NAMED = 4; // Its text is already some control's name.
const DIALOG = 8;
const POINTING = 16; // The cursor is inherited, so only the outermost element that has it is a control.

const OPAQUE_TAGS = new Set(["canvas", "video", "audio", "object", "embed"]);

function topModal() {
  const modals = queryAll("dialog:modal", knownScopes());
  return modals.find((modal) => isInside(elementAt(0, 0), modal)) ?? modals.at(-1);
}

/** A styled checkbox is often a hidden input behind its label, and then the label is what people see and click.
 * @param {Element} element */
function standIn(element) {
  if (!(element instanceof HTMLInputElement) || !/^(checkbox|radio|file)$/.test(element.type)) return element;
  const box = element.getBoundingClientRect();
  const isUsable = isShown(element) && box.width > 2 && box.right + scrollX > 0;
  return isUsable ? element : ([...(element.labels ?? [])].find(isShown) ?? element);
}

class Outline {
  /** @param {{withText: boolean, withUrls?: boolean, limit?: number}} options */
  constructor({ withText, withUrls = false, limit = Infinity }) {
    this.withText = withText;
    this.withUrls = withUrls;
    this.limit = limit;
    this.items = /** @type {Item[]} */ ([]);
    this.text = "";
    this.place = IN_VIEWPORT;
    this.height = innerHeight;
    this.width = innerWidth;
    // Dialog libraries mark what lies behind them with aria-hidden. Otherwise it marks things that people do see.
    this.skipsAriaHidden = queryAll("[role=dialog], [role=alertdialog]", knownScopes()).some(isShown);
  }

  /** @param {Element} root */
  walk(root) {
    this.visit(root, 0);
    this.endLine();
    return this.items;
  }

  /** @param {Element} element @param {number} around */
  visit(element, around) {
    const tag = element.localName;
    if (UNRENDERED_TAGS.has(tag) || this.items.length >= this.limit) return;
    if (tag === "br") return this.endLine();
    const style = getComputedStyle(element);
    const display = style.display;
    if (display === "none" || element.hasAttribute("inert")) return;
    if (this.skipsAriaHidden && element.getAttribute("aria-hidden") === "true") return;

    const isBlock = !display.startsWith("inline") && display !== "contents";
    const isPainted =
      display === "contents" || element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
    if (!isPainted && !element.checkVisibility()) return;
    const isInvisible = !isPainted && style.visibility !== "visible";
    if (!isPainted && !isInvisible && !isFadingIn(element)) around |= FADED;

    const role = roleOf(element);
    const isClickable = !(around & POINTING) && !CONTROL_ROLES.has(role) && looksClickable(element, style);
    const outerPlace = this.place;
    const isCell = display === "table-cell";
    if (isCell && this.text.trim()) this.text += " | ";
    else if (isBlock) this.endLine();
    if (display !== "contents" && (display !== "inline" || role || isClickable || isFrame(element))) {
      const box = element.getBoundingClientRect();
      around = this.concealment(element, style, box, around);
      if (role === "dialog" || role === "alertdialog") around |= DIALOG;
      this.place = around & DIALOG ? IN_DIALOG : box.top >= this.height ? BELOW : box.bottom < 0 ? ABOVE : IN_VIEWPORT;
    }
    if (!isInvisible) around = this.list(element, role, isClickable, around);

    if (!isField(element) && !OPAQUE_TAGS.has(tag) && !isFrame(element)) {
      let showsText = this.withText && !isInvisible && !(around & (FADED | CLIPPED | NAMED)) ? undefined : false;
      if (tag === "details" && !element.hasAttribute("open")) showsText = false;
      eachChild(element, (child) => {
        if (child.nodeType === Node.ELEMENT_NODE) return this.visit(/** @type {Element} */ (child), around);
        if (child.nodeType !== Node.TEXT_NODE || showsText === false) return;
        const data = /** @type {Text} */ (child).data;
        if (data.trim()) showsText ??= isLegible(style, isBlock);
        if (showsText !== false) this.text += data;
      });
    }
    if (isBlock && !isCell) this.endLine();
    this.place = outerPlace;
  }

  /** @param {Element} element @param {CSSStyleDeclaration} style @param {DOMRect} box @param {number} around */
  concealment(element, style, box, around) {
    if (element === document.body || element === document.documentElement) return around;
    if (around & CLIPPED && style.position === "fixed") around &= ~CLIPPED;
    if ((box.width <= 1 || box.height <= 1) && style.overflow !== "visible") return around | CLIPPED;
    const isOutside = box.right <= 0 || box.bottom <= 0 || box.left >= this.width || box.top >= this.height;
    const position = style.position;
    if (
      position === "absolute" &&
      /^(rect\(([01]px,? ?){4}\)|inset\((50|100)%\))$/.test(style.clip === "auto" ? style.clipPath : style.clip)
    ) {
      return around | CLIPPED;
    }
    if (!isOutside || box.width === 0 || box.height === 0) return around;
    const isBeyondPage =
      box.right + scrollX <= 0 ||
      box.bottom + scrollY <= 0 ||
      (position === "absolute" && box.left > this.width + 2000);
    if (
      position !== "fixed" &&
      (!isBeyondPage ||
        around & FADED ||
        nearest(parentOf(element), (it) => it.scrollTop || it.scrollLeft) instanceof HTMLDivElement)
    )
      return around;
    return around | (position === "relative" ? FADED : CLIPPED);
  }

  /** Lists the element if it is worth a line, and returns what that means for its content.
   * @param {Element} element @param {string} role @param {boolean} isClickable @param {number} around */
  list(element, role, isClickable, around) {
    if (around & CLIPPED) return around;
    if (element instanceof HTMLLabelElement && element.control) {
      const control = element.control;
      if (standIn(control) === element) this.addControl(control, roleOf(control));
      return around | POINTING | (isShown(control) || standIn(control) === element ? NAMED : 0);
    }
    if (CONTROL_ROLES.has(role)) {
      if (standIn(element) === element) this.addControl(element, role);
      return around | POINTING | (role === "listbox" || role === "treeitem" ? 0 : NAMED);
    }
    if (isFrame(element)) {
      const id = frameIds.get(element);
      if (id && !(around & FADED) && element.clientWidth > 1) this.add("iframe", nameOf(element), element, [], id);
    } else if (role === "dialog" || role === "alertdialog") {
      this.add(role, nameOf(element, role), element);
    } else if (around & FADED) {
      return around;
    } else if (role === "heading" && !(around & NAMED)) {
      this.add(role, nameOf(element, role), element, statesOf(element, role));
      return around | NAMED;
    } else if (isClickable && isShown(element)) {
      const content = tidy(contentOf(element, element));
      const isSmall = content.length <= 200;
      this.add(role || "generic", nameOf(element, role) || (isSmall ? content : ""), element, ["clickable"]);
      return around | POINTING | (isSmall ? NAMED : 0);
    } else if (role === "img" && this.withText && !(around & NAMED)) {
      const name = nameOf(element, role);
      if (name) this.add(role, name, element);
    }
    return around;
  }

  /** @param {Element} element @param {string} role */
  addControl(element, role) {
    const states = statesOf(element, role);
    if (secretKind(element)) states.unshift("secret");
    const name = nameOf(element, role) || (isField(element) ? tidy(precedingText(element)) : "");
    if (role === "link") {
      return this.add(role, name, element, states, this.withUrls ? (destinationOf(element) ?? "") : "");
    }
    this.add(role, name, element, states, shownValue(element));
    if (element instanceof HTMLSelectElement && !secretKind(element)) {
      for (const option of element.options) {
        if (option.hidden) continue;
        const optionStates = [...(option.selected ? ["selected"] : []), ...(option.disabled ? ["disabled"] : [])];
        this.items.push(["option", tidy(option.label), 0, this.place, optionStates, ""]);
      }
    }
  }

  /** @param {string} role @param {string} name @param {Element} element @param {string[]} states */
  add(role, name, element, states = [], value = "") {
    this.endLine();
    this.items.push([role, name, refOf(element), this.place, states, value]);
  }

  endLine() {
    if (this.text === "") return;
    const line = tidy(this.text).replace(/^\| | \|$/g, "");
    if (line && line !== "|") this.items.push(["text", line, 0, this.place, [], ""]);
    this.text = "";
  }
}

/** @param {Element} element @param {CSSStyleDeclaration} style */
function looksClickable(element, style) {
  if (element === document.body || element === document.documentElement || element.localName === "label") return false;
  const cursor = style.cursor;
  if (cursor === "pointer" || cursor === "grab" || cursor === "move") return true;
  return element.hasAttribute("onclick") || element.getAttribute("draggable") === "true";
}

/** @param {Element} element */
function isFadingIn(element) {
  const faded = nearest(element, (it) => getComputedStyle(it).opacity === "0");
  return faded?.getAnimations().some((animation) => animation.playState === "running");
}

/** @param {CSSStyleDeclaration} style @param {boolean} isBlock */
function isLegible(style, isBlock) {
  if (parseFloat(style.fontSize) < 2 || (isBlock && parseFloat(style.textIndent) < -900)) return false;
  return !/^rgba\(.*, 0\)$/.test(style.color) || style.backgroundClip === "text";
}

/** @param {{ref: number | null, withText: boolean, withUrls: boolean}} request */
function outline(request) {
  const root = request.ref === null ? (topModal() ?? document.documentElement) : elementOf(request.ref);
  return { title: document.title, url: location.href, items: root ? new Outline(request).walk(root) : [] };
}
