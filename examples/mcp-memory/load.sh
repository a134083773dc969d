# Stores each decision record as an entity, with its lines as observations.
set -e
for record in docs/decisions/*.md; do
	lines=$(grep . "$record" | tr '\t' ' ' | sed 's/[\\"]/\\&/g; s/.*/"&"/' | paste -sd, -)
	printf '{"entities": [{"name": "%s", "entityType": "decision", "observations": [%s]}]}' "$record" "$lines" |
		ablate call memory create_entities - >/dev/null
done
