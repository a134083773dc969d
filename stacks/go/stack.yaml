prompt: |
  Write it in Go, with net/http from the standard library. The workspace holds a module that has the PostgreSQL driver
  github.com/jackc/pgx/v5, and a start.sh that builds and starts it. List any other module that you use in go.mod and go.sum.
needs: [go]
env: {GOTOOLCHAIN: local, CGO_ENABLED: "0", GOFLAGS: -buildvcs=false}
setup: go mod download && go build -o /dev/null .
registries: [go]
generated: [server]
install: {run: go mod download, inputs: [go.mod, go.sum]}
wait: 3m
