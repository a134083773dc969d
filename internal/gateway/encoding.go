package gateway

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// maxWindow is the most history that a zstd body may ask us to keep. HTTP allows no more (RFC 9659).
const maxWindow = 8 << 20

// plain undoes a body's Content-Encoding as it is read. The caller bounds the output.
func plain(h http.Header, body io.Reader) (io.Reader, error) {
	switch encoding := strings.ToLower(strings.Join(listed(h, "Content-Encoding"), ", ")); encoding {
	case "", "identity":
		return body, nil
	case "gzip", "x-gzip":
		return gzip.NewReader(body)
	case "deflate":
		// The name means zlib's framing, which some senders leave off.
		buffered := bufio.NewReader(body)
		if start, _ := buffered.Peek(2); len(start) == 2 && start[0]&0x0f == 8 && (int(start[0])<<8|int(start[1]))%31 == 0 {
			return zlib.NewReader(buffered)
		}
		return flate.NewReader(buffered), nil
	case "zstd":
		// Without concurrency it starts no goroutine, and so needs no closing.
		return zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true),
			zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderMaxMemory(maxRequest))
	default:
		return nil, fmt.Errorf("the content encoding %.20q is not supported", encoding)
	}
}
