/**
 * @param {[Side, Side]} sides
 * @param {string} name of the list that is shown
 * @param {string} none what to say where it is empty
 * @param {(trial: Trial, side: number) => Child[]} of
 * @returns {Child[]}
 */
function columns(sides, name, none, of) {
  return [make('div.two', ...sides.map(({ name: title, trial }, side) => {
    if (!trial) return make('div');
    const items = of(trial, side);
    return make('div', make('h3', title), ...items, make('p.aside', trial.gaps[name] ?? (items.length === 0 && none)));
  }))];
}

/**
 * @param {[Side, Side]} sides
 * @returns {Child[]}
 */
function filesTab(sides) {
  /** @type {Record<string, string>} */
  const kinds = { '+': 'span.up', '-': 'span.down', '@': 'span.none' };
  return columns(sides, 'files', 'No file was changed, apart from any caches and generated files.', (trial, side) =>
    (trial.files ?? []).map((file, n) => {
      const twin = sides[1 - side]?.trial?.files?.find((other) => other.path === file.path);
      const same = Boolean(file.diff) && twin?.diff === file.diff;
      const lines = () => (file.diff ?? '').trimEnd().split('\n').map((line) => make(kinds[line.charAt(0)] ?? 'span', line || ' '));
      return entry(
        [make('b', file.path), make('small', file.change + (file.diff ? `, +${file.added} −${file.removed}` : '')), same && make('span.tag', 'same in both')],
        () => [file.diff && having(make('pre.diff', ...lines()), { tabindex: '0' })],
        n < 8 && Boolean(file.diff),
      );
    }));
}

/**
 * @param {[Side, Side]} sides
 * @returns {Child[]}
 */
function checksTab(sides) {
  return columns(sides, 'checks', 'No check graded this trial.', (trial) =>
    (trial.checks ?? []).map((check) => {
      const failed = check.assertions ?? [];
      return entry(
        [
          statusTag(check.passed === null ? 'error' : check.passed ? 'passed' : 'failed'),
          make('b', check.name),
          make('small', [!check.name.startsWith(check.kind) && check.kind, check.outcome && `outcome ${check.outcome}`, check.total && `${check.total - failed.length} of ${check.total}`].filter(Boolean).join(' · ')),
        ],
        () => [
          check.detail && make('p', check.detail),
          ...failed.flatMap((a) => (a.expected ? quoted(`✗ ${a.name}`, `expected ${a.expected}\n     got ${a.actual ?? ''}`) : [])),
          ...quoted('Output', check.output),
          !check.output && !check.detail && make('h4', 'It printed nothing.'),
        ],
        check.passed !== true,
      );
    }));
}

/**
 * @param {[Side, Side]} sides
 * @returns {Child[]}
 */
function eventsTab(sides) {
  return columns(sides, 'events', 'No event is on record.', (trial, side) => {
    const findings = trial.findings ?? [];
    const id = (/** @type {number} */ seq) => `event-${side ? 'b' : 'a'}${seq}`;
    const lines = (trial.events ?? []).map((event) => {
      const codes = new Set(findings.filter((f) => f.events?.includes(event.seq)).map((f) => f.code));
      return having(make(codes.size > 0 ? 'li.cited' : 'li', ...spaced(
        make('small', `${event.seq} · ${event.seconds.toFixed(1)}s`), make('b', event.type), event.role && make('span.tag', event.role),
        make('code', event.text), event.basis !== 'established' && make('small', event.basis), ...[...codes].map((code) => make('span.tag.failed', code)),
      )), { id: id(event.seq), tabindex: '-1' });
    });
    const cite = (/** @type {number} */ seq) => button(`event ${seq}`, () => document.getElementById(id(seq))?.focus());
    return [
      ...findings.map((f) => entry([make('span.tag.failed', f.severity), make('b', f.code)], () => [make('p', f.detail), ...(f.events ?? []).slice(0, 8).map(cite)], true)),
      ...(lines.length > 0 ? [make('ul.events', ...lines)] : []),
    ];
  });
}
