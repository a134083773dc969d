version: 2
project_name: ablate

before:
  hooks:
    - sh -c 'mkdir -p completions && go build -trimpath -o completions/ablate ./cmd/ablate && for shell in bash zsh fish; do completions/ablate completion $shell >completions/ablate.$shell; done && rm completions/ablate'

builds:
  - main: ./cmd/ablate
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=false]
    ldflags: ["-s -w -X github.com/ablate/ablate/internal/cli.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]

archives:
  - files: [LICENSE, README.md, docs/*, completions/*]

nfpms:
  - formats: [deb]
    maintainer: The ablate authors
    homepage: https://github.com/ablate/ablate
    description: Tells whether a change to a coding agent's set-up helped, hurt or only cost money
    license: MIT
    section: devel
    dependencies: [git]
    contents:
      - {src: LICENSE, dst: /usr/share/doc/ablate/copyright}
      - {src: completions/ablate.bash, dst: /usr/share/bash-completion/completions/ablate}
      - {src: completions/ablate.zsh, dst: /usr/share/zsh/vendor-completions/_ablate}
      - {src: completions/ablate.fish, dst: /usr/share/fish/vendor_completions.d/ablate.fish}

checksum: {name_template: checksums.txt}
changelog: {disable: true}
