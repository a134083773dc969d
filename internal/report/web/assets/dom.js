/** @typedef {Node | string | false | undefined} Child */

/**
 * Makes an element. Text goes in only as text, so nothing that an agent wrote can become markup.
 * @param {string} kind a tag and any classes, as in p.aside
 * @param {...Child} children
 * @returns {HTMLElement}
 */
function make(kind, ...children) {
  const [tag = 'div', ...classes] = kind.split('.');
  const element = document.createElement(tag);
  element.className = classes.join(' ');
  for (const child of children) {
    if (child) element.append(child);
  }
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {Record<string, string>} attributes
 * @returns {HTMLElement}
 */
function having(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/**
 * @param {string} label
 * @param {() => void} act
 * @returns {HTMLElement}
 */
function button(label, act) {
  const element = having(make('button', label), { type: 'button' });
  element.addEventListener('click', act);
  return element;
}

/**
 * @param {ParentNode} within
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
function all(within, selector) {
  return [...within.querySelectorAll(selector)].filter((element) => element instanceof HTMLElement);
}

/**
 * @param {...Child} words
 * @returns {Child[]}
 */
function spaced(...words) {
  return words.flatMap((word) => (word ? [word, ' '] : []));
}

/**
 * An entry that opens. Its body is made when that first happens.
 * @param {Child[]} summary
 * @param {() => Child[]} body
 * @param {boolean} open
 * @returns {HTMLElement}
 */
function entry(summary, body, open = false) {
  const element = make('details.entry', make('summary', ...spaced(...summary)));
  const fill = () => {
    if (element.childElementCount === 1) element.append(make('div', ...body()));
  };
  element.addEventListener('toggle', fill);
  if (element.toggleAttribute('open', open)) fill();
  return element;
}

/**
 * @param {string} title
 * @param {string | undefined} text
 * @returns {Child[]}
 */
function quoted(title, text) {
  return text ? [title !== '' && make('h4', title), having(make('pre', text), { tabindex: '0' })] : [];
}
