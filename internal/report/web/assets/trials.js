// The types are those of package detail, and of the index in store.go.

/**
 * @typedef {{action: string, gist?: string, turn: number, role?: string, text?: string, tool?: string, subject?: string, input?: string,
 *   result?: string, failed?: boolean, tokens?: number}} Step
 * @typedef {{path: string, change: string, diff?: string, added: number, removed: number}} ChangedFile
 * @typedef {{name: string, kind: string, outcome?: string, passed: boolean | null, detail?: string, output?: string, total?: number,
 *   assertions?: {name: string, expected?: string, actual?: string}[]}} Check
 * @typedef {{seq: number, seconds: number, type: string, basis: string, role?: string, text?: string}} Happening
 * @typedef {{code: string, severity?: string, detail: string, events?: number[]}} Finding
 * @typedef {{folder: string, prompt?: string, answer?: string, stderr?: string, steps?: Step[], files?: ChangedFile[], checks?: Check[],
 *   events?: Happening[], findings?: Finding[], gaps: Record<string, string>}} Trial
 * @typedef {{tasks: string[], arms: string[], rows: [number, number, number, string, string, string][], evidence: boolean}} Index
 * @typedef {{n: number, id: string, arm: string, repeat: number, status: string, cause: string, figures: string}} Row
 * @typedef {{name: string, row: Row | undefined, trial: Trial | undefined, why: string}} Side
 */

/** @type {WeakMap<HTMLElement, Index>} */
const indexes = new WeakMap();

/**
 * @param {HTMLElement} article
 * @returns {Index}
 */
function indexOf(article) {
  /** @type {unknown} */
  const index = indexes.get(article) ?? JSON.parse(article.querySelector('.index')?.textContent ?? '');
  indexes.set(article, /** @type {Index} */ (index));
  return /** @type {Index} */ (index);
}

/**
 * Lists a task's trials, by arm and repeat.
 * @param {HTMLElement} article
 * @param {string} task
 * @returns {Row[]}
 */
function rowsOf(article, task) {
  const { tasks, arms, rows } = indexOf(article);
  const wanted = tasks.indexOf(task);
  return rows
    .flatMap(([of, armNumber, repeat, status, cause, figures], n) => {
      const arm = arms[armNumber] ?? '';
      return of === wanted ? [{ n, id: `${arm}/${repeat}`, arm, repeat, status, cause, figures }] : [];
    })
    .sort((a, b) => arms.indexOf(a.arm) - arms.indexOf(b.arm) || a.repeat - b.repeat);
}

/**
 * Asks the server that gave this page.
 * @param {string} route
 * @param {Record<string, string>} query
 * @returns {Promise<string>}
 */
async function ask(route, query) {
  const response = await fetch(`${route}?${new URLSearchParams(query).toString()}`);
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return text;
}

/**
 * @param {HTMLElement} article
 * @param {string} task
 * @param {Row} row
 * @returns {Promise<string>}
 */
async function trialText(article, task, row) {
  const run = article.closest('main')?.dataset.run;
  if (row.status === 'skipped' || (row.status === 'not_run' && !row.figures)) throw new Error('This trial was not run.');
  if (!indexOf(article).evidence) throw new Error('A table of outcomes holds no more of a trial than this.');
  if (run !== undefined) return ask('trial', { run, task, arm: row.arm, repeat: String(row.repeat) });
  const stored = article.querySelector(`template[data-row="${row.n}"]`);
  if (!(stored instanceof HTMLTemplateElement)) {
    throw new Error(row.figures ? 'This file has no room for this trial. ablate view shows every trial of a run.' : 'Nothing was recorded of this trial.');
  }
  const bytes = Uint8Array.from(atob(stored.content.textContent ?? ''), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).text();
}

/**
 * @param {HTMLElement} article
 * @param {string} task
 * @param {Row | undefined} row
 * @returns {Promise<Side>}
 */
async function readSide(article, task, row) {
  const side = { name: row ? `${row.arm} #${row.repeat}` : 'No trial', row, trial: undefined, why: '' };
  if (!row) return side;
  try {
    /** @type {unknown} */
    const trial = JSON.parse(await trialText(article, task, row));
    return { ...side, trial: /** @type {Trial} */ (trial) };
  } catch (error) {
    return { ...side, why: error instanceof Error ? error.message : String(error) };
  }
}
