// Command caddy is Caddy with the module resource, and of its standard modules the HTTP server, basic_auth, header,
// rewrite and handle_path. xcaddy builds one that has them all.
package main

import (
	caddycmd "github.com/caddyserver/caddy/v2/cmd"
	_ "github.com/caddyserver/caddy/v2/modules/caddyhttp/caddyauth"
	_ "github.com/caddyserver/caddy/v2/modules/caddyhttp/headers"
	_ "github.com/caddyserver/caddy/v2/modules/caddyhttp/rewrite"

	_ "github.com/ablate/ablate/apiruntime"
)

func main() { caddycmd.Main() }
