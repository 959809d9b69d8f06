// The walk behind every snapshot: what a person would see, as a flat list. The gateway redacts, cuts and prints it.

/**
 * A frame's value is its id. Prose is what a snapshot of the controls leaves out.
 * @typedef {{role: string, name: string, element: Element | null, place: number, states: string[], value: string,
 *   isProse: boolean}} Line
 */
/**
 * An element whose content is being read. `style` is null where its own text is not wanted.
 * @typedef {{element: Element, around: number, style: CSSStyleDeclaration | null, isBlock: boolean, staysInRow: boolean,
 *   outerPlace: number, isLegible: boolean | null, next: Node | null, assigned: Node[] | null}} Level
 */
const [IN_DIALOG, IN_VIEWPORT, BELOW, ABOVE] = [0, 1, 2, 3];

/** How an element's surroundings affect it. Bits of one number, since the walk passes them down for every element. */
const FADED = 1; // Transparent, or parked out of sight until hovered: its controls count and its text does not.
const CLIPPED = 2; // Off screen or cut to nothing.
const NAMED = 4; // Its text is already some control's name.
const DIALOG = 8;
const POINTING = 16; // The cursor is inherited, so only the outermost element that has it is a control.
const ROW = 32; // That element has no role, so icons inside it may be controls of their own.
const OVERHANGING = 64; // Its lines begin off the page, so each text is measured.
const PUSHED = 128; // Its lines are indented out of sight.
const TEXTLESS = FADED | CLIPPED | NAMED;

const MOST_ELEMENTS = 300_000;

/** Longer text before a field is prose, and not its label. */
const LONGEST_GUESSED_LABEL = 40;

/** What is inside these is not shown as it stands. */
const OPAQUE_TAGS = new Set("canvas video audio object embed input textarea select iframe frame".split(" "));
/** These matter even without a role. */
const PLACED_TAGS = new Set(["label", "iframe", "frame"]);
const CELL_ROLES = new Set(["cell", "gridcell", "columnheader", "rowheader"]);
const PAINTED = { opacityProperty: true, visibilityProperty: true };

class Outline {
  /** @param {{withText: boolean, limit?: number}} options */
  constructor({ withText, limit = Infinity }) {
    this.withText = withText;
    this.limit = limit;
    this.lines = /** @type {Line[]} */ ([]);
    /** A stack of its own, so that the walk can stop anywhere and go on later. */
    this.levels = /** @type {Level[]} */ ([]);
    this.prose = new Prose();
    this.place = IN_VIEWPORT;
    this.concealment = new Concealment();
    this.secretPieces = secretPieces();
    this.pieceHolders = withAncestors(this.secretPieces.keys());
    this.affordances = new Affordances();
    this.legibility = new Legibility();
    this.hasDialog = /** @type {boolean | undefined} */ (undefined);
  }

  /** @param {Element} root */
  begin(root) {
    this.enter(root, 0);
    return this;
  }

  /** Reads up to so many nodes more, and returns whether it has reached the end.
   * @param {number} nodes */
  advance(nodes = Infinity) {
    const { levels } = this;
    for (let count = 0; count < nodes && levels.length > 0; count++) {
      const level = /** @type {Level} */ (levels[levels.length - 1]);
      const child = level.next;
      if (!child) {
        levels.pop();
        this.leave(level);
        continue;
      }
      level.next = level.assigned ? (level.assigned.pop() ?? null) : builtIn(child, "nextSibling");
      const type = builtIn(child, "nodeType");
      if (type === ELEMENT_NODE) this.enter(/** @type {Element} */ (child), level.around);
      else if (level.style && type === TEXT_NODE)
        this.addText(level, this.secretPieces.get(child) ?? /** @type {Text} */ (child).data, child);
    }
    if (levels.length === 0) this.endLine();
    return levels.length === 0;
  }

  /** What has been read, as the gateway takes it: role, name, ref (0 for none), place, states, value.
   * @param {{withText: boolean, withUrls?: boolean}} wanted */
  items({ withText, withUrls }) {
    return this.lines
      .filter((line) => withText || !line.isProse)
      .map(({ role, name, element, place, states, value }) => {
        const shown = withUrls && role === "link" && element ? (destinationOf(element) ?? "") : value;
        return [role, name, element ? refOf(element) : 0, place, states, shown];
      });
  }

  /** Each look at a style or a box costs about a microsecond, for every element, so none is taken before it is needed.
   * @param {Element} element @param {number} around */
  enter(element, around) {
    const tag = element.localName;
    if (UNRENDERED_TAGS.has(tag) || this.lines.length >= this.limit) return;
    if (tag === "br") return this.endLine();
    const role = roleOf(element);
    const shadow = shadowOf(element);
    const isLeaf = !shadow && tag !== "slot" && !builtIn(element, "firstElementChild");
    const isPlain = !role && !PLACED_TAGS.has(tag);
    // It may yet escape what clips its parent.
    const wantsText = this.withText && !(around & (FADED | NAMED));
    const mayBeControl = around & ROW || !(around & POINTING);
    if (isLeaf && isPlain && !wantsText && !mayBeControl) return;

    const style = getComputedStyle(element);
    const affordance = CONTROL_ROLES.has(role) ? undefined : this.affordanceOf(element, style, around);
    if (isLeaf && isPlain && !wantsText && !affordance) return;
    const display = style.display;
    if (display === "none" || element.hasAttribute("inert")) return;
    if (element.getAttribute("aria-hidden") === "true" && this.skipsAriaHidden()) return;

    const isBlock = role === "row" || (!display.startsWith("inline") && display !== "contents");
    const isPainted = display === "contents" || element.checkVisibility(PAINTED);
    if (!isPainted && !element.checkVisibility()) return;
    const isInvisible = !isPainted && style.visibility !== "visible";
    if (!isPainted && !isInvisible && !this.concealment.isFadingIn(element)) around |= FADED;

    const outerPlace = this.place;
    const isCell = display === "table-cell" || CELL_ROLES.has(role);
    const staysInRow = isCell || (isBlock && this.isAloneInCell(element));
    if (isCell) this.prose.beginCell(element);
    else if (isBlock && !staysInRow) this.endLine();
    const isInline = display === "inline";
    const isSuspect = mayConceal(element);
    if (display !== "contents" && (!isInline || !isPlain || affordance || isSuspect)) {
      const box = element.getBoundingClientRect();
      around = this.concealment.of(element, style, box, around, { isInline, isBlock, isSuspect });
      if (role === "dialog" || role === "alertdialog") around |= DIALOG;
      this.place =
        around & DIALOG ? IN_DIALOG : box.top >= this.concealment.height ? BELOW : box.bottom < 0 ? ABOVE : IN_VIEWPORT;
    }
    if (!isInvisible && (!isPlain || affordance)) around = this.list(element, role, affordance, around);

    const isFolded = tag === "details" && !element.hasAttribute("open");
    const showsText = this.withText && !isInvisible && !isFolded && !(around & TEXTLESS);
    /** @type {Level} */
    const level = {
      element,
      around,
      style: showsText ? style : null,
      isBlock,
      staysInRow,
      outerPlace,
      isLegible: null,
      next: null,
      assigned: null,
    };
    if (OPAQUE_TAGS.has(tag)) return this.leave(level);
    if (isLeaf && !this.pieceHolders.has(element)) {
      if (showsText) this.addText(level, textOf(element), element);
      return this.leave(level);
    }
    if (tag === "slot") level.assigned = assignedTo(element)?.reverse() ?? null;
    level.next = level.assigned?.pop() ?? builtIn(shadow ?? element, "firstChild");
    this.levels.push(level);
  }

  /** @param {Element} element */
  isAloneInCell(element) {
    const parent = this.levels[this.levels.length - 1];
    if (!parent?.staysInRow || builtIn(parent.element, "childElementCount") !== 1) return false;
    return element.localName !== "table" && textOf(parent.element).trim() === textOf(element).trim();
  }

  /** Dialog libraries mark what lies behind them with aria-hidden. Otherwise it marks things that people do see. */
  skipsAriaHidden() {
    this.hasDialog ??= queryAll("[role=dialog], [role=alertdialog]", knownScopes()).some(isShown);
    return this.hasDialog;
  }

  /** @param {Level} level */
  leave({ isBlock, staysInRow, outerPlace }) {
    if (isBlock && !staysInRow) this.endLine();
    this.place = outerPlace;
  }

  /** @param {Level} level @param {string} text @param {Node} holder */
  addText(level, text, holder) {
    if (!text.trim()) return this.prose.add(text, holder);
    if (this.concealment.hidesLines(holder, level.around)) return;
    if (level.style) level.isLegible ??= this.legibility.allows(level.element, level.style, level.isBlock);
    if (!level.isLegible) return;
    const isStruck = isStruckPrice(text, level, this.levels);
    this.prose.add(isStruck ? text.replace(/\S(.*\S)?/s, "~~$&~~") : text, holder);
  }

  /** @param {Element} element @param {CSSStyleDeclaration} style @param {number} around */
  affordanceOf(element, style, around) {
    if (around & ROW) return this.affordances.withinRow(element);
    return around & POINTING ? undefined : this.affordances.of(element, style);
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
      return (around & ~ROW) | POINTING | (showsMoreThanName(element, role) ? 0 : NAMED);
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
      if (!isUnseen && !this.concealment.hidesLines(element, around))
        this.add(role, nameOf(element, role), element, statesOf(element, role));
      return around | NAMED;
    } else if (affordance && isShown(element)) {
      return this.addRoleless(element, role, affordance, around & ~ROW);
    } else if (role === "img" && this.withText && !(around & NAMED)) {
      const name = nameOf(element, role);
      if (name) this.add(role, name, element).isProse = true;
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
    this.add(role, name, element, states, role === "link" || editorAround(element) ? "" : shownValue(element));
    if (element instanceof HTMLSelectElement && !secretKind(element)) {
      for (const option of element.options) {
        if (option.hidden) continue;
        const optionStates = [...(option.selected ? ["selected"] : []), ...(option.disabled ? ["disabled"] : [])];
        this.add("option", tidy(option.label), null, optionStates);
      }
    }
  }

  /** @param {string} role @param {string} name @param {Element | null} element @param {string[]} states */
  add(role, name, element, states = [], value = "") {
    this.endLine();
    if (element && role !== "dialog" && this.pieceHolders.has(element))
      name = tidy(renderedText(element, () => this.secretPieces));
    const line = { role, name, element, place: this.place, states, value, isProse: false };
    this.lines.push(line);
    return line;
  }

  endLine() {
    const line = this.prose.take();
    if (line) this.add("text", line, null).isProse = true;
  }
}

/** A card may be one link, labelled "View product". A single word in lower case is usually an icon's ligature.
 * @param {Element} element @param {string} role */
function showsMoreThanName(element, role) {
  if (role !== "link" && role !== "button") return role === "listbox" || role === "treeitem";
  const label = element.getAttribute("aria-label");
  const shown = label ? textOf(element).trim() : "";
  return WORD_CHARACTER.test(shown) && !/^[a-z_]+$/.test(shown) && !folded(label ?? "").includes(folded(shown));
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

/** @returns {Element | null} */
function wholePage() {
  return topModal() ?? document.documentElement;
}

/** @param {{ref: number | null, withText: boolean, withUrls: boolean, revision: string | null}} request */
function outline(request) {
  const root = request.ref === null ? wholePage() : elementOf(request.ref);
  if (root && elementCount(root) > MOST_ELEMENTS) throw new Refusal("too_large", "300,000 elements");
  const begun = request.ref === null ? outlineAhead(request.revision, request.withText) : null;
  const walk = begun ?? (root && new Outline(request).begin(root));
  walk?.advance();
  return { title: document.title, url: location.href, items: walk?.items(request) ?? [] };
}
