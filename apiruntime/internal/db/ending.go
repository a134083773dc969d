package db

import (
	"slices"
	"strings"
)

// ending reports whether a statement would end the request's transaction, or outlast it.
func ending(sql string) bool {
	switch words := firstWords(sql); words[0] {
	case "begin", "start", "commit", "end", "abort", "prepare", "discard", "deallocate", "reset":
		return true
	case "rollback":
		return !slices.Contains(words[:], "to") // a savepoint
	case "set":
		return !slices.Contains([]string{"local", "constraints", "transaction"}, words[1])
	}
	return false
}

// firstWords returns them in lower case, past any comments.
func firstWords(sql string) (words [3]string) {
	for n, depth := 0, 0; sql != "" && n < len(words); {
		size := 1
		switch {
		case strings.HasPrefix(sql, "/*"):
			depth, size = depth+1, 2
		case depth > 0 && strings.HasPrefix(sql, "*/"):
			depth, size = depth-1, 2
		case depth > 0:
		case strings.HasPrefix(sql, "--"):
			size = strings.IndexAny(sql+"\n", "\r\n")
		default:
			if length := strings.IndexAny(sql+" ", " \t\r\n\f\v;/-"); length > 0 {
				words[n], n, size = strings.ToLower(sql[:length]), n+1, length
			}
		}
		sql = sql[size:]
	}
	return words
}
