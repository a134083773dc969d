# The quick start's shop with a guide that is out of date, to show the report of a regression.
# The model follows model.yaml, so the result is simulated.
name: stale-guide
agent: builtin
model: {script: model.yaml}
repeats: 6
tasks: [../quickstart/tasks/*]
arms:
  baseline: {}
  old-guide:
    context: contexts/stale
