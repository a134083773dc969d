version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    errcheck:
      # They change a fault in place, and return it only so that calls can be chained.
      exclude-functions:
        - (*github.com/ablate/ablate/apiruntime/internal/fault.Fault).At
        - (*github.com/ablate/ablate/apiruntime/internal/fault.Fault).In
        - (*github.com/ablate/ablate/apiruntime/internal/fault.Fault).Mend
        - (*github.com/ablate/ablate/apiruntime/internal/fault.Fault).See
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
