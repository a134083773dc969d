prompt: |
  Write it in Go, with net/http and its ServeMux, from the standard library. The workspace holds a module that has the PostgreSQL driver
  github.com/jackc/pgx/v5, and a start.sh that builds and starts it. Keep the program's name, server. List any other
  module that you use in go.mod and go.sum.
needs: [go]
env: {GOTOOLCHAIN: local, CGO_ENABLED: "0", GOFLAGS: -buildvcs=false}
setup: go mod download && go build -o /dev/null .
registries: [go]
generated: [.build]
reinstall: {run: go mod download, inputs: [go.mod, go.sum]}
start_timeout: 3m
checks:
  - name: the routes are those of a ServeMux
    outcome: designed_use
    code:
      files: ["*.go"]
      except: ["*_test.go", test, tests, scripts, tools]
      # Some pattern other than the one that takes every path.
      present: ['\.Handle(Func)?\(']
      absent: ['"os/exec"', '"[\w.]+/(gin-gonic/gin|labstack/echo|gofiber/fiber|go-chi/chi|gorilla/mux|julienschmidt/httprouter|valyala/fasthttp)\b']
      ignore: ['\.Handle(Func)?\("/",']
  - name: its own program serves
    outcome: designed_use
    listener: {program: server}
