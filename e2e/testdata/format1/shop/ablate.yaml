format: 1
name: shop
agent: builtin
model: claude-scripted
repeats: 4
contract: contract.yaml
arms:
  baseline: {}
  guide: {context: contexts/guide}
