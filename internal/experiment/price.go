package experiment

import (
	"cmp"

	"github.com/ablate/ablate/internal/wire"
)

// A Price is in dollars a million tokens.
type Price struct {
	Input          float64  `json:"input" doc:"Fresh input."`
	Output         float64  `json:"output" doc:"Output."`
	CacheWrite     float64  `json:"cache_write,omitempty" doc:"Input written to the cache. By default as input."`
	CacheRead      float64  `json:"cache_read,omitempty" doc:"Input read from the cache. By default as input."`
	CacheWriteHour *float64 `json:"cache_write_1h,omitempty" doc:"Input written to the cache for an hour, as Anthropic offers. By default as cache_write."`
}

// Cost is in dollars.
func (p Price) Cost(u wire.Usage) float64 {
	hour := cmp.Or(p.CacheWriteHour, &p.CacheWrite)
	return (p.Input*float64(u.Input) + p.Output*float64(u.Output) +
		p.CacheWrite*float64(u.CacheWrite-u.CacheWriteHour) + *hour*float64(u.CacheWriteHour) + p.CacheRead*float64(u.CacheRead)) / 1e6
}
