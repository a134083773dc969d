#!/usr/bin/env bash
# Runs the builtin agent on the lite suite against a real model, served by llama.cpp on loopback.
#
#   bench/real-model.sh [MODEL.gguf]
#
# It needs llama-server and curl on the PATH. With no file it also needs llama-quantize and Hugging Face's hf, and takes
# SmolLM2-360M-Instruct, which can ramble until its context is full. For a model that takes tools, set CONTEXT=8192.
# The run is left in the folder that it prints.
set -euo pipefail
model=${1:+$(realpath "$1")}
cd "$(dirname "$0")/.."
port=${PORT:-18080}
work=$(mktemp -d)

if [ -z "$model" ]; then
	hf download HuggingFaceTB/SmolLM2-360M-Instruct config.json tokenizer.json tokenizer_config.json model.safetensors --local-dir "$work/hf"
	go run ./bench/gguf "$work/hf" >"$work/bf16.gguf"
	model=$work/SmolLM2-360M-Instruct-Q8_0.gguf
	llama-quantize "$work/bf16.gguf" "$model" Q8_0 >"$work/quantize.log" 2>&1
	rm -r "$work/hf" "$work/bf16.gguf"
fi
go build -o "$work/ablate" ./cmd/ablate

name=$(basename "$model" .gguf)
llama-server --model "$model" --alias "$name" --host 127.0.0.1 --port "$port" --jinja --ctx-size "${CONTEXT:-512}" --parallel 1 >"$work/server.log" 2>&1 &
server=$!
trap 'kill $server' EXIT
until curl -fs "http://127.0.0.1:$port/health" >/dev/null; do
	kill -0 $server || { tail "$work/server.log"; exit 1; }
	sleep 1
done

cat >"$work/ablate.yaml" <<END
name: real-model
model: $name
provider: {protocol: openai, url: "http://127.0.0.1:$port/v1"}
tasks: suite:lite
repeats: 1
limits: {turns: 6, time: 5m}
arms:
  baseline: {}
  guide: {instructions: guide.md}
END
echo 'Always search the repository with the Grep tool before you answer.' >"$work/guide.md"
env -i PATH="$PATH" "$work/ablate" run "$work" --out "$work/run" --jobs 1

# The server's own account, to set beside the gateway's.
awk '/prompt eval time/ { for (i = 1; i < NF; i++) if ($i == "/") { fresh += $(i + 1); break }; next }
	/ eval time/ { for (i = 1; i < NF; i++) if ($i == "/") { out += $(i + 1); break } }
	END { print "llama.cpp logged", fresh, "fresh input tokens and", out, "output tokens" }' "$work/server.log"
"$work/ablate" report "$work/run" --format csv |
	awk -F, 'NR > 1 { calls += $9; fresh += $11; out += $12 } END { print "ablate counted  ", fresh, "fresh input tokens and", out, "output tokens, and", calls, "tool calls" }'
