//go:build linux && !amd64

package notify

func olderCalls() map[uint32]call {
	const renameat = 38 // on arm64
	return map[uint32]call{renameat: {kind: Write, paths: []pathAt{{0, 1}, {2, 3}}}}
}
