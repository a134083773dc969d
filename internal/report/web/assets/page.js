/**
 * Lets a grid's tasks be searched and paged, and its cells be walked with the arrow keys.
 * @param {HTMLElement} section
 * @returns {void}
 */
function enliven(section) {
  const lines = all(section, 'tbody tr');
  const [search, more] = [section.querySelector('input'), section.querySelector('button')];
  let shown = lines.filter((line) => !line.hidden).length;
  const filter = () => {
    const sought = search?.value.toLowerCase() ?? '';
    let found = 0;
    for (const line of lines) line.hidden = !line.firstElementChild?.textContent?.toLowerCase().includes(sought) || ++found > shown;
    if (more) more.hidden = found <= shown;
  };
  search?.addEventListener('input', filter);
  more?.addEventListener('click', () => {
    shown *= 4;
    filter();
  });
  section.addEventListener('keydown', (event) => {
    const cell = event.target instanceof Element ? event.target.closest('td') : null;
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!cell?.parentElement || !move || event.altKey || event.metaKey) return;
    const [down = 0, across = 0] = move;
    const visible = lines.filter((line) => !line.hidden);
    visible[visible.indexOf(cell.parentElement) + down]?.children[cell.cellIndex + across]?.querySelector('a')?.focus();
    event.preventDefault();
  });
}

/**
 * @param {string} html from the server that gave this page, which has escaped all text
 * @returns {Document}
 */
function parse(html) {
  return new DOMParser().parseFromString(html, 'text/html');
}

/** A list reads the verdicts of runs up to this size unasked. */
const smallRun = 1000;

/** @type {IntersectionObserver | undefined} */
let inSight;

/**
 * @param {HTMLElement} place
 * @returns {Promise<void>}
 */
async function showHeadlines(place) {
  try {
    place.replaceChildren(...parse(await ask('headlines', { run: place.dataset.run ?? '' })).body.childNodes);
  } catch (error) {
    place.replaceChildren(make('p.caution', error instanceof Error ? error.message : String(error)));
  }
}

/** @returns {void} */
function enlivenPage() {
  all(document, '.tasks').forEach(enliven);
  inSight?.disconnect();
  inSight = new IntersectionObserver((entries, observer) => {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting || !(target instanceof HTMLElement)) continue;
      observer.unobserve(target);
      void showHeadlines(target);
    }
  });
  for (const place of all(document, '.headlines')) {
    if (Number(place.dataset.trials) <= smallRun) inSight.observe(place);
    else if (!place.firstElementChild) place.append(button('Work out its verdict', () => void showHeadlines(place)));
  }
}

/**
 * Puts a newer page in place of this one, and keeps what the reader has opened, typed and focused.
 * @param {HTMLElement} main
 * @param {Document} page
 * @returns {void}
 */
function renew(main, page) {
  const fresh = page.querySelector('main');
  if (!fresh) return;
  const name = (/** @type {Element} */ e) => e.getAttribute('href') ?? e.getAttribute('data-run') ?? e.closest('details')?.firstElementChild?.textContent ?? e.tagName;
  const twin = (/** @type {Element} */ e) => all(fresh, e.tagName).find((other) => name(other) === name(e));
  for (const opened of all(main, 'details[open]')) twin(opened)?.setAttribute('open', '');
  for (const place of all(main, '.headlines')) twin(place)?.append(...all(place, 'p'));
  const focused = document.activeElement && main.contains(document.activeElement) ? twin(document.activeElement) : undefined;
  const sought = main.querySelector('input')?.value;
  main.replaceWith(fresh);
  document.title = page.title;
  enlivenPage();
  const search = fresh.querySelector('input');
  if (search && sought) {
    search.value = sought;
    search.dispatchEvent(new Event('input'));
  }
  focused?.focus({ preventScroll: true });
}

/**
 * Follows what a server gives. It rests for longer than each reading took, so a large run costs a share of one core.
 * @returns {Promise<void>}
 */
async function follow() {
  const [main, status, began] = [document.querySelector('main'), document.getElementById('connection'), performance.now()];
  if (!main || !status) return;
  try {
    const query = { run: main.dataset.run ?? '' };
    if (!document.hidden && (await ask('stamp', query)) !== main.dataset.stamp) renew(main, parse(await ask(location.pathname, query)));
    status.textContent = '';
  } catch (error) {
    status.textContent = error instanceof TypeError ? 'Not following: ablate view has stopped.' : `Not following: ${String(error)}`;
  }
  setTimeout(() => void follow(), 1000 + 3 * (performance.now() - began));
}

/** @returns {void} */
function start() {
  document.getElementById('theme')?.addEventListener('click', () => {
    const { dataset } = document.documentElement;
    const dark = dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
    dataset.theme = dark ? 'light' : 'dark';
  });
  enlivenPage();
  watchPair();
  void follow();
}
