format: 1
version: 1.0.0
margin: 0.7
upstreams: ["http://127.0.0.1:*"]
