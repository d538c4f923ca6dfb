/** Builds elements. A string always becomes a text node or an attribute's value, never markup. */

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} Attributes */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes A function is a listener, named as in `onclick`.
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  return fill(element, ...children);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => child || []));
  return element;
}

/** @param {Node} parent @param {Node} wanted Gives up its children. */
function match(parent, wanted) {
  const present = [...parent.childNodes];
  const children = [...wanted.childNodes];
  children.forEach((node, i) => {
    const old = present[i];
    if (!old) parent.appendChild(node);
    else if (old.cloneNode().isEqualNode(node.cloneNode())) match(old, node);
    else old.replaceWith(node);
  });
  for (const surplus of present.slice(children.length)) surplus.remove();
}

/**
 * Like `fill`, for what is redrawn on every poll. An element whose attributes stay the same is
 * kept, and with it the focus, a click in progress, and the listeners that it had.
 * @param {Element} element
 * @param {Child[]} children
 */
export function refresh(element, ...children) {
  match(element, fill(h("div"), ...children));
}
