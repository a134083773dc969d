/**
 * Says whether two steps did the same, but for times and made-up ids.
 * @param {Step | undefined} x
 * @param {Step | undefined} y
 * @returns {boolean}
 */
function sameStep(x, y) {
  return Boolean(x && y && (x.action === y.action || (x.gist && x.gist === y.gist)));
}

/**
 * Pairs the steps that did the same, or else the same thing to the same subject, and keeps their order.
 * @param {Step[]} a
 * @param {Step[]} b
 * @returns {[Step | undefined, Step | undefined][]}
 */
function align(a, b) {
  const likeness = (/** @type {Step | undefined} */ x, /** @type {Step | undefined} */ y) => {
    if (!x || !y || x.tool !== y.tool) return 0;
    if (sameStep(x, y)) return 9;
    return x.subject === y.subject ? 4 : 1;
  };
  const width = b.length + 1;
  const best = new Uint16Array((a.length + 1) * width);
  const at = (/** @type {number} */ i, /** @type {number} */ j) => best[i * width + j] ?? 0;
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      best[i * width + j] = Math.max(at(i + 1, j), at(i, j + 1), at(i + 1, j + 1) + likeness(a[i], b[j]));
    }
  }
  /** @type {[Step | undefined, Step | undefined][]} */
  const pairs = [];
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    // Two steps that nothing later resembles share a line too.
    if (i < a.length && j < b.length && at(i, j) === at(i + 1, j + 1) + likeness(a[i], b[j])) pairs.push([a[i++], b[j++]]);
    else if (j === b.length || (i < a.length && at(i, j) === at(i + 1, j))) pairs.push([a[i++], undefined]);
    else pairs.push([undefined, b[j++]]);
  }
  return pairs;
}

/**
 * @param {Side} side
 * @param {Step | undefined} step
 * @param {{open: boolean, alone: boolean}} how
 * @returns {HTMLElement}
 */
function stepEntry(side, step, { open, alone }) {
  if (!step) return make('div.blank');
  const element = entry(
    [
      make('span.tag.whose', side.name),
      make('small', String((side.trial?.steps ?? []).indexOf(step) + 1)),
      step.role && make('span.tag', step.role),
      make('b', step.tool ?? 'Reply'),
      step.failed && make('span.tag.failed', 'error'),
      make(step.tool ? 'code' : 'span', (step.tool ? step.subject : step.text?.slice(0, 160)) ?? ''),
    ],
    () => [
      ...(step.tool ? [step.text && make('p', step.text)] : quoted('', step.text)),
      ...quoted('Input', step.input),
      ...quoted('Result', step.result),
      step.tool && !step.result && make('h4', step.result === undefined ? 'No result is on record.' : 'The result was empty.'),
      make('h4', `Turn ${step.turn}${step.tokens ? ` · ${step.tokens.toLocaleString('en')} tokens` : ''}`),
    ],
    open,
  );
  element.classList.toggle('alone', alone);
  element.classList.toggle('within', Boolean(step.role));
  return element;
}

/**
 * @param {[Side, Side]} sides
 * @returns {Child[]}
 */
function stepsTab(sides) {
  const [left, right] = sides;
  const [a, b] = [left.trial?.steps ?? [], right.trial?.steps ?? []];
  const both = a.length > 0 && b.length > 0;
  let parting = 0;
  while (both && parting < a.length && sameStep(a[parting], b[parting])) parting++;
  const line = (/** @type {[Step | undefined, Step | undefined]} */ [x, y]) => {
    const alike = sameStep(x, y);
    const how = (/** @type {boolean} */ first) => ({ open: both && first && !alike, alone: both && !alike });
    return make(alike ? 'div.two.alike' : 'div.two', stepEntry(left, x, how(x === a[parting])), stepEntry(right, y, how(y === b[parting])));
  };
  const before = a.slice(0, parting).map((step, i) => line([step, b[i]]));
  const folded = before.length > 4 ? before.splice(0, before.length - 2) : [];
  // The two steps at which they part stand together, unless one trial only put a step in.
  const [x, y] = [a[parting], b[parting]];
  const together = x && y && !sameStep(x, b[parting + 1]) && !sameStep(y, a[parting + 1]);
  const rest = align(a.slice(parting + (together ? 1 : 0)), b.slice(parting + (together ? 1 : 0)));
  if (together) rest.unshift([x, y]);
  const ended = parting === a.length || parting === b.length;
  let words = parting === 0 ? 'They part at the first step' : `They part here, after ${parting} step${parting === 1 ? '' : 's'} in common`;
  if (ended && sides.some((side) => side.trial?.gaps.steps)) words = 'They do not part in the steps that are here';
  else if (a.length === b.length && ended) words = 'They never part: both took the same steps';

  const each = (/** @type {(side: Side, trial: Trial) => Child} */ of) => make('div.two', ...sides.map((side) => make('div', side.trial && of(side, side.trial))));
  const text = (/** @type {string} */ title, /** @type {(trial: Trial) => string | undefined} */ of) =>
    each((side, trial) => Boolean(of(trial)) && entry([make('span.tag.whose', side.name), make('b', title), make('span', of(trial)?.slice(0, 160))], () => quoted('', of(trial))));
  return [make('div.steps',
    make('div.two.names', ...sides.map((side) => make('h3', side.row && side.name))),
    text('Prompt', (trial) => trial.prompt),
    folded.length > 0 && entry([`${folded.length} steps in common`], () => folded),
    ...before,
    both && make('p.parting', words),
    ...rest.map(line),
    each((side, trial) => make('p.aside', trial.gaps.steps ?? (!trial.steps && `No reply of a model is on record for ${side.name}.`))),
    text('Answer', (trial) => (trial.steps?.at(-1)?.text?.trim() === trial.answer?.trim() ? undefined : trial.answer)),
    text('Standard error', (trial) => trial.stderr),
  )];
}
