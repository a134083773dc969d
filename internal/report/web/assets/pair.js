// The address after # says which two trials are open, so that a link can be shared and the back button closes them.

/** @type {[string, string, (sides: [Side, Side]) => Child[]][]} */
const tabs = [['steps', 'Steps', stepsTab], ['files', 'Changes', filesTab], ['checks', 'Checks', checksTab], ['events', 'Events', eventsTab]];

/** @type {Record<string, string>} */
const signs = { passed: '✓', failed: '✗' };

/**
 * @param {string} status
 * @returns {HTMLElement}
 */
function statusTag(status) {
  return make(`span.tag.${status}`, `${signs[status] ?? '?'} ${status.replace('_', ' ')}`);
}

/** @returns {URLSearchParams} */
function address() {
  return new URLSearchParams(location.hash.slice(1));
}

/**
 * @param {Record<string, string>} changes
 * @returns {void}
 */
function amend(changes) {
  const now = address();
  now.delete('event');
  for (const [name, value] of Object.entries(changes)) now.set(name, value);
  history.replaceState(null, '', `#${now.toString()}`);
  void showPair();
}

/**
 * @param {Side} side
 * @param {string} key of the address
 * @param {Row[]} rows
 * @returns {HTMLElement}
 */
function sideHeader({ row, trial, why }, key, rows) {
  const choice = document.createElement('select');
  if (!row) choice.add(new Option('Choose a trial', ''));
  for (const r of rows) choice.add(new Option(`${r.arm} #${r.repeat}: ${r.status.replace('_', ' ')}`, r.id, false, r === row));
  choice.addEventListener('change', () => amend({ [key]: choice.value }));
  having(choice, { id: `choose-${key}`, 'aria-label': key === 'a' ? 'The first trial' : 'The second trial' });
  const failing = trial?.checks?.some((check) => check.passed !== true);
  return make('div.side', choice,
    row && make('p', statusTag(row.status), ' ', make('span.aside', row.figures)),
    row?.cause && make('p', row.cause, ' ', failing && checksLink()),
    why && make('p.aside', why));
}

/** @returns {HTMLElement} */
function checksLink() {
  const link = having(make('a.output', 'See the output'), { href: location.hash });
  link.addEventListener('click', (event) => {
    event.preventDefault();
    document.getElementById('tab-checks')?.focus();
    amend({ tab: 'checks' });
  });
  return link;
}

/**
 * @param {string} chosen
 * @returns {HTMLElement}
 */
function tabList(chosen) {
  const list = having(make('div', ...tabs.map(([name, label]) => having(button(label, () => amend({ tab: name })), {
    id: `tab-${name}`, role: 'tab', 'aria-selected': String(name === chosen), tabindex: name === chosen ? '0' : '-1',
  }))), { role: 'tablist' });
  list.addEventListener('keydown', (event) => {
    const move = { ArrowLeft: tabs.length - 1, ArrowRight: 1 }[event.key];
    const next = move && all(list, 'button')[(tabs.findIndex(([name]) => name === chosen) + move) % tabs.length];
    if (!next) return;
    next.focus();
    next.click();
  });
  return list;
}

/** Counts the requests to show a pair, so that one which is overtaken gives way. */
let showings = 0;

/** @returns {Promise<void>} */
async function showPair() {
  const dialog = document.querySelector('dialog');
  const [wanted, showing] = [address(), ++showings];
  const task = wanted.get('task') ?? '';
  const article = all(document, 'article')[Number(wanted.get('run'))];
  const rows = article ? rowsOf(article, task) : [];
  if (!dialog || !article || rows.length === 0) {
    dialog?.close();
    return;
  }
  const read = (/** @type {string} */ key) => readSide(article, task, rows.find((row) => row.id === wanted.get(key)));
  const sides = await Promise.all([read('a'), read('b')]);
  if (showing !== showings) return;

  const [name, , tab] = tabs.find(([name]) => name === wanted.get('tab')) ?? ['steps', '', stepsTab];
  const focused = dialog.open && document.activeElement?.id;
  const caution = article.querySelector('.caution')?.textContent?.split(':')[0];
  dialog.replaceChildren(
    make('header', having(make('h2', task), { id: 'pair-title', title: task }), caution && make('span.tag.warning', caution), having(button('Close', () => dialog.close()), { id: 'close' })),
    make('div.two', sideHeader(sides[0], 'a', rows), sideHeader(sides[1], 'b', rows)),
    tabList(name),
    having(make('div', ...tab(sides)), { role: 'tabpanel', tabindex: '0', 'aria-labelledby': `tab-${name}` }),
  );
  if (!dialog.open) dialog.showModal();
  const event = wanted.get('event');
  document.getElementById(event ? `event-${event}` : focused || 'close')?.focus();
}

/** @returns {void} */
function watchPair() {
  const dialog = document.querySelector('dialog');
  addEventListener('hashchange', () => void showPair());
  dialog?.addEventListener('close', () => {
    if (location.hash && !dialog.open) history.replaceState(null, '', location.pathname + location.search);
  });
  void showPair();
}
