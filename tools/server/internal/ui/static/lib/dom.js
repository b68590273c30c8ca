// Every node of the page is made here, and a string only ever becomes text or an attribute's value.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes] a function, named as in onclick, listens
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @param {Child[]} children */
function nodes(children) {
  return children.flat(2).flatMap((child) => (child || child === 0 ? [child instanceof Node ? child : String(child)] : []));
}

// A browser lets the keyboard into whatever scrolls, too.
const focusable = "a[href], button, input, select, textarea, [tabindex], .scroll, .datum";

/**
 * Replaces what an element holds, and leaves the keyboard and any scrolling where they were.
 * @param {Element} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  const restoreFocus = rememberFocus(parent);
  const boxes = () => [...parent.querySelectorAll(".scroll, .datum")];
  const scrolled = boxes().map((box) => ({ left: box.scrollLeft, top: box.scrollTop }));
  parent.replaceChildren(...nodes(children));
  boxes().forEach((box, i) => box.scrollTo(scrolled[i]));
  restoreFocus();
}

/**
 * Returns a function that gives the keyboard back to the control within parent that has it now or, once that has been
 * drawn anew, to its twin. If there is none, as when Hold has become Release, it goes to the control in the same place.
 * @param {Element} parent
 */
export function rememberFocus(parent) {
  const focused = document.activeElement;
  if (!focused || focused === parent || !parent.contains(focused)) return () => {};
  const controls = () => [...parent.querySelectorAll(focusable)];
  const twins = () => controls().filter((other) => identity(other) === identity(focused));
  const [place, amongTwins] = [controls().indexOf(focused), twins().indexOf(focused)];
  return () => {
    const heirs = [focused, twins()[amongTwins], ...twins(), ...controls().slice(0, place + 1).reverse(), parent.closest("[tabindex]")];
    // One that is gone, hidden or disabled does not take it.
    heirs.some((heir) => heir instanceof HTMLElement && (heir.focus({ preventScroll: true }), document.activeElement === heir));
  };
}

/** @param {Element} element */
function identity(element) {
  if (element.matches(".scroll, .datum")) return element.className;
  return element.id || element.getAttribute("aria-label") || element.getAttribute("href") || element.textContent;
}
