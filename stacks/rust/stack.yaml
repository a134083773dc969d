prompt: |
  Write it in Rust, with axum. The workspace holds a package that also has tokio, serde, serde_json and sqlx for PostgreSQL, and a
  start.sh that builds and starts it. Keep the program's name, server. List any other crate that you use in Cargo.toml.
needs: [cargo, cc]
# The package's own build is removed: cargo goes by the times of files, and would take it for that of the solution.
setup: cargo fetch --quiet && cargo build --quiet && cargo clean --quiet --package server
framework_setup: cargo add --quiet axum --path "$ABLATE_FRAMEWORK/axum" && cargo fetch --quiet && cargo build --quiet && cargo clean --quiet --package server
registries: [cargo]
generated: [target]
reinstall: {run: cargo fetch --quiet, inputs: [Cargo.toml, Cargo.lock]}
start_timeout: 10m
checks:
  - name: the routes are those of axum's Router
    outcome: designed_use
    code:
      files: ["*.rs"]
      except: [tests, examples, build.rs]
      routes:
        framework: ['\.(route|routes|typed_get|typed_post|typed_put|typed_patch|typed_delete)\(']
        bypass: ['\.route\(\s*"/\{\*', '\bmatch\b[^{;]*\.path\(\)', '\.path\(\)\s*(==|\.split\()']
        at_least: 0.6
      absent: ['\b(actix_web|rocket|warp|poem|tiny_http|salvo)::', '\bprocess::Command\b', '\.incoming\(\)']
      ignore: ['\.route\([^,]*,\s*\w+\(\|\|\s*async\s*\{\s*\}']
  - name: its own program serves
    outcome: designed_use
    listener: {program: server}
