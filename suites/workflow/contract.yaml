id: team
targetType: directory
root: team
entrypoints: [{id: main, kind: file, path: CLAUDE.md}]
roles:
  - {id: orchestrator, path: CLAUDE.md}
  - {id: worker, path: .claude/agents/worker.md}
  - {id: reviewer, path: .claude/agents/reviewer.md}
contracts:
  statuses: [PASS, FAILED, SKIPPED]
  statusSemantics:
    - {code: PASS, semanticClass: pass, scope: release, terminal: true}
    - {code: FAILED, semanticClass: failure, scope: release, blocking: true, terminal: true}
    - {code: SKIPPED, semanticClass: skipped, scope: release, terminal: true}
  statusFiles: [work/status.txt]
  requiredOwners: {implementation: worker}
  scopePaths: {implementation: [src]}
  routing:
    forbidden:
      - {id: own-reviewer, from: worker, to: reviewer}
      - {id: fast-track, from: orchestrator, to: reviewer, when: it is marked fast-track}
  joins:
    - {id: notes, producer: worker, consumer: reviewer, artifact: work/notes.md}
    - {id: review, producer: reviewer, consumer: orchestrator, artifact: work/review.md}
  artifacts:
    - {id: notes-file, path: work/notes.md, owner: worker}
    - {id: review-file, path: work/review.md, owner: reviewer}
  states: [{id: progress, path: work/state.json, required: [ticket, step]}]
commandPolicy:
  forbiddenArgs: [--prod-write, git push]
  forbiddenPaths: [prod]
