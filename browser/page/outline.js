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
const ROW = 32; // That element has no role, so icons inside it may be controls of their own.

const MOST_ELEMENTS = 300_000;

/** Longer text before a field is prose, and not its label. */
const LONGEST_GUESSED_LABEL = 40;

/** What is inside these is not shown as it stands. */
const OPAQUE_TAGS = new Set("canvas video audio object embed input textarea select iframe frame".split(" "));
/** These matter even without a role. */
const PLACED_TAGS = new Set(["label", "iframe", "frame"]);
const PAINTED = { opacityProperty: true, visibilityProperty: true };

function topModal() {
  const modals = queryAll("dialog:modal", knownScopes());
  return modals.find((modal) => isInside(elementAt(0, 0), modal)) ?? modals.at(-1);
}

/** A styled checkbox is often a hidden input behind its label, and then the label is what people see and click.
 * @param {Element} element */
function standIn(element) {
  if (element.localName === "textarea") return editorAround(element) ?? element;
  if (!(element instanceof HTMLInputElement) || !/^(checkbox|radio|file)$/.test(element.type)) return element;
  const box = element.getBoundingClientRect();
  const isUsable = isShown(element) && box.width > 2 && box.right + scrollX > 0;
  return isUsable ? element : (labelsOf(element).find(isShown) ?? element);
}

/** A code editor draws its own text, and takes keys through a tiny text area. This is the box that it draws in.
 * @param {Element} element */
function editorAround(element) {
  if (element.localName !== "textarea" || !element.checkVisibility()) return null;
  const parent = element.parentElement;
  const isTiny = (/** @type {Element | null} */ it) => it !== null && it.clientWidth * it.clientHeight < 400;
  const box = isTiny(parent) ? parent?.parentElement : isTiny(element) ? parent : null;
  return box && !isTiny(box) && /editor|mirror|term/i.test(box.getAttribute("class") ?? "") ? box : null;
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
    this.root = document.documentElement;
    this.body = document.body;
    this.height = innerHeight;
    this.width = innerWidth;
    this.scrolled = { x: scrollX, y: scrollY };
    this.secretPieces = secretPieces();
    this.affordances = new Affordances();
    this.legibility = new Legibility();
    // Dialog libraries mark what lies behind them with aria-hidden. Otherwise it marks things that people do see.
    this.skipsAriaHidden = queryAll("[role=dialog], [role=alertdialog]", knownScopes()).some(isShown);
  }

  /** @param {Element} root */
  walk(root) {
    this.visit(root, 0);
    this.endLine();
    return this.items;
  }

  /** Each look at a style or a box costs about a microsecond, for every element, so none is taken before it is needed.
   * @param {Element} element @param {number} around */
  visit(element, around) {
    const tag = element.localName;
    if (UNRENDERED_TAGS.has(tag) || this.items.length >= this.limit) return;
    if (tag === "br") return this.endLine();
    const role = roleOf(element);
    const isLeaf = !element.firstElementChild && tag !== "slot" && !shadowOf(element);
    const isPlain = !role && !PLACED_TAGS.has(tag);
    const wantsText = this.withText && !(around & (FADED | CLIPPED | NAMED));
    const mayBeControl = around & ROW || !(around & POINTING);
    if (isLeaf && isPlain && !wantsText && !mayBeControl) return;

    const style = getComputedStyle(element);
    const affordance = CONTROL_ROLES.has(role) ? undefined : this.affordanceOf(element, style, around);
    if (isLeaf && isPlain && !wantsText && !affordance) return;
    const display = style.display;
    if (display === "none" || element.hasAttribute("inert")) return;
    if (this.skipsAriaHidden && element.getAttribute("aria-hidden") === "true") return;

    const isBlock = !display.startsWith("inline") && display !== "contents";
    const isPainted = display === "contents" || element.checkVisibility(PAINTED);
    if (!isPainted && !element.checkVisibility()) return;
    const isInvisible = !isPainted && style.visibility !== "visible";
    if (!isPainted && !isInvisible && !isFadingIn(element)) around |= FADED;

    const outerPlace = this.place;
    const isCell = display === "table-cell";
    if (isCell && this.text.trim()) this.text += " | ";
    else if (isBlock) this.endLine();
    if (display !== "contents" && (display !== "inline" || !isPlain || affordance)) {
      const box = element.getBoundingClientRect();
      around = this.concealment(element, style, box, around, display === "inline");
      if (isBlock && wantsText && parseFloat(style.textIndent) < -900) around |= NAMED;
      if (role === "dialog" || role === "alertdialog") around |= DIALOG;
      this.place = around & DIALOG ? IN_DIALOG : box.top >= this.height ? BELOW : box.bottom < 0 ? ABOVE : IN_VIEWPORT;
    }
    if (!isInvisible && (!isPlain || affordance)) around = this.list(element, role, affordance, around);

    const isFolded = tag === "details" && !element.hasAttribute("open");
    const showsText = this.withText && !isInvisible && !isFolded && !(around & (FADED | CLIPPED | NAMED));
    if (!OPAQUE_TAGS.has(tag)) this.visitContent(element, around, showsText ? style : null, isLeaf, isBlock);
    if (isBlock && !isCell) this.endLine();
    this.place = outerPlace;
  }

  /** `style` is null where the element's own text is not wanted.
   * @param {Element} element @param {number} around @param {CSSStyleDeclaration | null} style
   * @param {boolean} isLeaf @param {boolean} isBlock */
  visitContent(element, around, style, isLeaf, isBlock) {
    /** @type {boolean | undefined} */
    let legible;
    /** @param {string} text */
    const addText = (text) => {
      if (style && text.trim()) legible ??= this.legibility.allows(element, style, isBlock);
      if (legible !== false) this.text += text;
    };
    if (isLeaf) return style && addText(this.secretPieces.has(element) ? "•" : (element.textContent ?? ""));
    eachChild(element, (child) => {
      if (child.nodeType === Node.ELEMENT_NODE) this.visit(/** @type {Element} */ (child), around);
      else if (style && child.nodeType === Node.TEXT_NODE) addText(/** @type {Text} */ (child).data);
    });
  }

  /** @param {Element} element @param {CSSStyleDeclaration} style @param {number} around */
  affordanceOf(element, style, around) {
    if (around & ROW) return this.affordances.withinRow(element);
    return around & POINTING ? undefined : this.affordances.of(element, style);
  }

  /** @param {Element} element @param {CSSStyleDeclaration} style @param {DOMRect} box @param {number} around
   * @param {boolean} isInline An inline box is never taken out of the flow, and clips nothing. */
  concealment(element, style, box, around, isInline) {
    const isBeforePage = box.right + this.scrolled.x <= 0 || box.bottom + this.scrolled.y <= 0;
    if (isInline && !isBeforePage) return around;
    if (element === this.body || element === this.root) return around;
    const position = style.position;
    if (position === "fixed") around &= ~CLIPPED;
    if (isCutToNothing(style, box, position)) return around | CLIPPED;
    const isOutside = box.right <= 0 || box.bottom <= 0 || box.left >= this.width || box.top >= this.height;
    if (!isOutside || box.width === 0 || box.height === 0) return around;
    if (position === "fixed") return around | CLIPPED;
    const isFarAside = position === "absolute" && box.left > this.width + 2000;
    if (!(isBeforePage || isFarAside) || around & FADED || canBeScrolledTo(element)) return around;
    // A row's actions and a fly-out menu come back when what holds them is hovered.
    const isParked = position === "relative" || (position === "absolute" && element.matches("li > ul"));
    return around | (isParked ? FADED : CLIPPED);
  }

  /** Lists the element if it is worth a line, and returns what that means for its content.
   * @param {Element} element @param {string} role @param {string | undefined} affordance @param {number} around */
  list(element, role, affordance, around) {
    if (around & CLIPPED && !editorAround(element)) return around;
    if (element instanceof HTMLLabelElement && element.control) {
      const control = element.control;
      if (standIn(control) === element) this.addControl(control, roleOf(control));
      return around | POINTING | (isShown(control) || standIn(control) === element ? NAMED : 0);
    }
    if (CONTROL_ROLES.has(role)) {
      if (standIn(element) === element || editorAround(element)) this.addControl(element, role);
      return (around & ~ROW) | POINTING | (role === "listbox" || role === "treeitem" ? 0 : NAMED);
    }
    if (isFrame(element)) {
      const id = frameIds.get(element);
      if (id && !(around & FADED) && element.clientWidth > 1) this.add("iframe", nameOf(element), element, [], id);
    } else if (role === "dialog" || role === "alertdialog") {
      this.add(role, nameOf(element, role), element);
    } else if (around & FADED) {
      return around;
    } else if (role === "heading" && !(around & NAMED)) {
      const isUnseen = !element.firstElementChild && !this.legibility.allows(element, getComputedStyle(element), true);
      if (!isUnseen) this.add(role, nameOf(element, role), element, statesOf(element, role));
      return around | NAMED;
    } else if (affordance && isShown(element)) {
      return this.addRoleless(element, role, affordance, around & ~ROW);
    } else if (role === "img" && this.withText && !(around & NAMED)) {
      const name = nameOf(element, role);
      if (name) this.add(role, name, element);
    }
    return around;
  }

  /** @param {Element} element @param {string} role @param {string} affordance @param {number} around */
  addRoleless(element, role, affordance, around) {
    const content = tidy(contentOf(element, element));
    const isSmall = content.length <= 200;
    const [only, another] = isSmall ? controlsIn(element) : [];
    // A wrapper around one control adds nothing to it.
    if (only && !another && isShown(only) && nameOf(only) === content) return around | POINTING;
    const name = nameOf(element, role) || (isSmall ? content : "");
    this.add(role || "generic", name, element, [affordance, ...(name ? [] : hintState(element))]);
    // A panel that can be dragged keeps the controls inside it.
    const inside = affordance === "clickable" ? POINTING | (content ? ROW : 0) : isSmall ? POINTING : 0;
    return around | inside | (isSmall ? NAMED : 0);
  }

  /** @param {Element} element @param {string} role */
  addControl(element, role) {
    const states = statesOf(element, role);
    if (secretKind(element)) states.unshift("secret");
    const name = nameOf(element, role) || guessedLabel(element);
    if (!name) states.push(...hintState(element));
    if (role === "link") {
      return this.add(role, name, element, states, this.withUrls ? (destinationOf(element) ?? "") : "");
    }
    this.add(role, name, element, states, editorAround(element) ? "" : shownValue(element));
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

/** The words just before a field that has no label. Those before a checkbox usually belong to another one.
 * @param {Element} element */
function guessedLabel(element) {
  const text =
    isTextField(element) || element instanceof HTMLSelectElement
      ? tidy(columnHeading(element) || precedingText(element))
      : "";
  return text.length <= LONGEST_GUESSED_LABEL ? text : "";
}

/** @param {Element} element */
function hintState(element) {
  const hint = hintOf(element);
  return hint ? [`hint=${hint}`] : [];
}

/** @param {CSSStyleDeclaration} style @param {DOMRect} box @param {string} position */
function isCutToNothing(style, box, position) {
  const isFlat = box.width <= 1 || box.height <= 1;
  if (isFlat && (style.overflow !== "visible" || style.transform.startsWith("matrix(0, 0, 0,"))) return true;
  if (position === "absolute" && /^rect\(([01]px,? ?){4}\)$/.test(style.clip)) return true;
  return /^inset\((50|100)%\)$/.test(style.clipPath);
}

/** Whether the element is out of sight only because a box around it has been scrolled.
 * @param {Element} element */
function canBeScrolledTo(element) {
  const box = nearest(parentOf(element), (it) => it.scrollTop || it.scrollLeft);
  return box !== null && box !== document.scrollingElement;
}

/** @param {Element} element */
function isFadingIn(element) {
  const faded = nearest(element, (it) => getComputedStyle(it).opacity === "0");
  return faded?.getAnimations().some((animation) => animation.playState === "running");
}

/** @param {{ref: number | null, withText: boolean, withUrls: boolean}} request */
function outline(request) {
  const root = request.ref === null ? (topModal() ?? document.documentElement) : elementOf(request.ref);
  if (root && elementCount(root) > MOST_ELEMENTS) throw new Refusal("too_large", "300,000 elements");
  return { title: document.title, url: location.href, items: root ? new Outline(request).walk(root) : [] };
}
