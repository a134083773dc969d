// Command caddy is Caddy with the module resource, and of its standard modules only the HTTP server. xcaddy builds one
// that has them all.
package main

import (
	caddycmd "github.com/caddyserver/caddy/v2/cmd"

	_ "github.com/ablate/ablate/apiruntime"
)

func main() { caddycmd.Main() }
