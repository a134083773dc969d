package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ablate/ablate/internal/gateway"
	"github.com/ablate/ablate/internal/wire"
)

// BenchmarkGatewayFirstByte sends each request straight to an upstream and then through the gateway, and reports
// the medians of the times to the reply's first byte. Claude Code's first request has about 50 KB, most of it tools.
// A later one repeats the conversation, with a new turn at its end.
func BenchmarkGatewayFirstByte(b *testing.B) {
	p, _ := wire.Lookup(wire.Anthropic)
	reply := bytes.Join(p.EncodeReply(&wire.Request{Stream: true}, "1", wire.Reply{Text: "done", Usage: &wire.Usage{Input: 1, Output: 1}}), nil)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = w.Write(reply)
	}))
	defer upstream.Close()

	for _, size := range []struct {
		name             string
		tools, old, news int // in kilobytes
	}{{"first-1KB", 0, 0, 1}, {"first-50KB", 45, 0, 5}, {"later-200KB", 45, 153, 2}, {"later-500KB", 45, 453, 2}, {"first-500KB", 45, 0, 455}} {
		b.Run(size.name, func(b *testing.B) {
			g, url := serveGateway(b, gateway.Route{Protocol: p.Name(), URL: upstream.URL, Key: "made-up-key-0123456789"})
			defer g.Close()
			template := p.EncodeRequest(&wire.Request{
				Model: "m", Stream: true, MaxTokens: 1000, Tools: toolsOf(size.tools), Messages: append(turnsOf(size.old, "old"), turnsOf(size.news, "NEW")...),
			})
			var direct, through []time.Duration
			for b.Loop() {
				body := bytes.ReplaceAll(template, []byte("NEW"), fmt.Append(nil, len(direct)))
				direct = append(direct, timeToFirstByte(b, upstream.URL+p.Path("m", true), "", body))
				through = append(through, timeToFirstByte(b, url+p.Path("m", true), g.Token(), body))
			}
			median := func(times []time.Duration) float64 {
				slices.Sort(times)
				return times[len(times)/2].Seconds() * 1e6
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(direct), "direct-µs")
			b.ReportMetric(median(through)-median(direct), "added-µs")
		})
	}
}

// BenchmarkGatewayLifetime is what a gateway costs a trial that makes no request.
func BenchmarkGatewayLifetime(b *testing.B) {
	for b.Loop() {
		g, _ := serveGateway(b, gateway.Route{Protocol: wire.Anthropic, URL: "https://api.example.com"})
		g.Close()
	}
}

func serveGateway(b *testing.B, route gateway.Route) (g *gateway.Gateway, url string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	g = gateway.New(gateway.Config{Routes: []gateway.Route{route}, Limits: gateway.Limits{Time: time.Hour}})
	g.Serve(l)
	return g, "http://" + l.Addr().String()
}

// turnsOf has a tool call and its result for each kilobyte.
func turnsOf(kilobytes int, id string) []wire.Message {
	return slices.Repeat([]wire.Message{
		{Role: "assistant", Calls: []wire.ToolCall{{ID: id, Name: "Read", Input: json.RawMessage(`{"file_path":"a.go"}`)}}},
		{Role: "user", Results: []wire.ToolResult{{CallID: id, Text: strings.Repeat("\tfmt.Println(\"a line of some code\")\n", 20)}}},
	}, kilobytes)
}

// toolsOf has a tool for every two kilobytes.
func toolsOf(kilobytes int) []wire.Tool {
	schema := `{"type":"object","properties":{` + strings.Repeat(`"name":{"type":"string","description":"What this argument is for."},`, 7) + `"last":{}}}`
	return slices.Repeat([]wire.Tool{{
		Name: "Tool", Description: strings.Repeat("- A line of the manual, which says when to use this tool and when not to.\n", 20), Schema: json.RawMessage(schema),
	}}, kilobytes/2)
}

func timeToFirstByte(b *testing.B, url, token string, body []byte) time.Duration {
	request, _ := http.NewRequest(http.MethodPost, url, bytes.NewReader(body))
	request.Header.Set("X-Api-Key", token)
	start := time.Now()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		b.Fatal(err)
	}
	defer response.Body.Close()
	if _, err := io.ReadFull(response.Body, make([]byte, 1)); err != nil || response.StatusCode != http.StatusOK {
		b.Fatalf("status %d: %v", response.StatusCode, err)
	}
	took := time.Since(start)
	_, _ = io.Copy(io.Discard, response.Body)
	return took
}
