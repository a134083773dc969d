package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/ablate/ablate/apiruntime/internal/testkit"
)

func TestMain(m *testing.M) {
	if os.Getenv("BE_CADDY") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func TestTheDirectivesThatTheGuideNames(t *testing.T) {
	t.Chdir(t.TempDir()) // a socket's path must be short
	testkit.Write(t, ".", map[string]string{"api/settings.json": "{}", "Caddyfile": `{
		admin off
		persist_config off
	}
	http://:80 {
		bind unix/socket
		header X-Served yes
		basic_auth /private/* {
			someone $2a$04$unused
		}
		handle_path /v1/* {
			resource
		}
	}`})
	self, err := os.Executable()
	testkit.Must(t, err)
	server := exec.Command(self, "run")
	server.Env, server.Stderr = []string{"BE_CADDY=1", "HOME=" + t.TempDir()}, t.Output()
	testkit.Must(t, server.Start())
	defer func() { _, _ = server.Process.Kill(), server.Wait() }() // which says that it was killed
	client := http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (conn net.Conn, err error) {
		for range 400 {
			if conn, err = net.Dial("unix", "socket"); err == nil {
				break
			}
			time.Sleep(50 * time.Millisecond)
		}
		return conn, err
	}}}
	for path, want := range map[string]string{"/v1/": `"openapi":"/v1/openapi.json"`, "/private/": "401"} {
		response, err := client.Get("http://localhost" + path)
		testkit.Must(t, err)
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if got := response.Status + string(body); !strings.Contains(got, want) || response.Header.Get("X-Served") != "yes" {
			t.Errorf("%s: %s %v", path, got, response.Header)
		}
	}
}
