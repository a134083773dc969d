// Gguf turns a Hugging Face model of the Llama architecture, with BF16 weights in one file and SmolLM's tokenizer, into
// the file that llama.cpp serves. Packaged builds of llama.cpp come without their own converter.
//
//	gguf FOLDER >model.gguf
package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// The format's codes for the types of values and of tensors.
const (
	typeUint32, typeInt32, typeFloat32, typeString, typeArray = 4, 5, 6, 8, 9
	tensorF32, tensorBF16                                     = 0, 30
	alignment                                                 = 32
)

var names = strings.NewReplacer(
	"model.embed_tokens", "token_embd", "model.norm", "output_norm", "lm_head", "output", "model.layers", "blk",
	"input_layernorm", "attn_norm", "post_attention_layernorm", "ffn_norm", "self_attn.q_proj", "attn_q", "self_attn.k_proj", "attn_k",
	"self_attn.v_proj", "attn_v", "self_attn.o_proj", "attn_output", "mlp.gate_proj", "ffn_gate", "mlp.up_proj", "ffn_up", "mlp.down_proj", "ffn_down",
)

type writer struct{ bytes.Buffer }

func (w *writer) put(values ...any) {
	for _, v := range values {
		if text, ok := v.(string); ok {
			w.put(uint64(len(text)), []byte(text))
		} else if err := binary.Write(w, binary.LittleEndian, v); err != nil {
			log.Fatal(err)
		}
	}
}

func (w *writer) align() { w.Write(make([]byte, -w.Len()&(alignment-1))) }

func read(name string) []byte {
	data, err := os.ReadFile(filepath.Join(os.Args[1], name))
	if err != nil {
		log.Fatal(err)
	}
	return data
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: gguf FOLDER >model.gguf")
	}
	config := gjson.ParseBytes(read("config.json"))
	if config.Get("model_type").Str != "llama" {
		log.Fatal("the model is not of the Llama architecture")
	}
	settings := metadata(config)
	count, index, data := tensors(config)
	var head writer
	head.put([]byte("GGUF"), uint32(3), uint64(count), uint64(len(settings)))
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		head.put(key)
		head.put(settings[key]...)
	}
	head.Write(index.Bytes())
	head.align()
	for _, part := range []*writer{&head, data} {
		if _, err := part.WriteTo(os.Stdout); err != nil {
			log.Fatal(err)
		}
	}
}

// metadata returns each setting as its type and its value.
func metadata(config gjson.Result) map[string][]any {
	settings := map[string][]any{}
	for key, from := range map[string]string{
		"llama.context_length": "max_position_embeddings", "llama.embedding_length": "hidden_size", "llama.block_count": "num_hidden_layers",
		"llama.feed_forward_length": "intermediate_size", "llama.attention.head_count": "num_attention_heads",
		"llama.attention.head_count_kv": "num_key_value_heads", "tokenizer.ggml.bos_token_id": "bos_token_id", "tokenizer.ggml.eos_token_id": "eos_token_id",
	} {
		settings[key] = []any{uint32(typeUint32), uint32(config.Get(from).Uint())}
	}
	for key, from := range map[string]string{"llama.rope.freq_base": "rope_theta", "llama.attention.layer_norm_rms_epsilon": "rms_norm_eps"} {
		settings[key] = []any{uint32(typeFloat32), float32(config.Get(from).Num)}
	}
	for key, text := range map[string]string{
		"general.architecture": "llama", "tokenizer.ggml.model": "gpt2", "tokenizer.ggml.pre": "smollm",
		"tokenizer.chat_template": gjson.GetBytes(read("tokenizer_config.json"), "chat_template").Str,
	} {
		settings[key] = []any{uint32(typeString), text}
	}
	const normal, control = int32(1), int32(3)
	tokenizer, size := gjson.ParseBytes(read("tokenizer.json")), config.Get("vocab_size").Int()
	tokens, kinds := make([]any, size), slices.Repeat([]any{normal}, int(size))
	for token, id := range tokenizer.Get("model.vocab").Map() {
		tokens[id.Int()] = token
	}
	for _, added := range tokenizer.Get("added_tokens").Array() {
		tokens[added.Get("id").Int()], kinds[added.Get("id").Int()] = added.Get("content").Str, control
	}
	var merges []any
	for _, merge := range tokenizer.Get("model.merges").Array() {
		if merge.IsArray() {
			merge.Str = merge.Get("0").Str + " " + merge.Get("1").Str
		}
		merges = append(merges, merge.Str)
	}
	list := func(of uint32, items []any) []any {
		return append([]any{uint32(typeArray), of, uint64(len(items))}, items...)
	}
	settings["tokenizer.ggml.tokens"], settings["tokenizer.ggml.token_type"] = list(typeString, tokens), list(typeInt32, kinds)
	settings["tokenizer.ggml.merges"] = list(typeString, merges)
	return settings
}

func tensors(config gjson.Result) (count int, index, data *writer) {
	file := read("model.safetensors")
	end := 8 + binary.LittleEndian.Uint64(file)
	var all map[string]struct {
		Dtype   string
		Shape   []uint64
		Offsets [2]uint64 `json:"data_offsets"`
	}
	if err := json.Unmarshal(file[8:end], &all); err != nil {
		log.Fatal(err)
	}
	delete(all, "__metadata__")
	index, data = &writer{}, &writer{}
	headSize := config.Get("hidden_size").Uint() / config.Get("num_attention_heads").Uint()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		t := all[name]
		if t.Dtype != "BF16" {
			log.Fatalf("%s is %s, not BF16", name, t.Dtype)
		}
		values, kind, offset := file[end+t.Offsets[0]:end+t.Offsets[1]], uint32(tensorBF16), uint64(data.Len())
		switch {
		case len(t.Shape) == 1: // norms must be F32, of which BF16 is the upper half
			kind = tensorF32
			for pair := range slices.Chunk(values, 2) {
				data.Write([]byte{0, 0, pair[0], pair[1]})
			}
		case strings.Contains(name, "q_proj") || strings.Contains(name, "k_proj"):
			// The rows that are rotated together are half a head apart here, and neighbours there.
			rows := slices.Collect(slices.Chunk(values, int(2*t.Shape[1])))
			for i := range t.Shape[0] {
				within := i % headSize
				data.Write(rows[i-within+within/2+within%2*headSize/2])
			}
		default:
			data.Write(values)
		}
		data.align()
		slices.Reverse(t.Shape)
		index.put(names.Replace(name), uint32(len(t.Shape)), t.Shape, kind, offset)
	}
	return len(all), index, data
}
