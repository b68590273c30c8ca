version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # A deferred Close frees a handle or a file that was only read. Code that writes checks its own Close.
      - linters: [errcheck]
        source: '^\s*defer (\w+(\.Body)?\.Close|os\.RemoveAll)\('
      # It sees the checks that cgo adds to a call.
      - linters: [gocritic]
        path: cstores/
        text: dupSubExpr
formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/cistern/cistern]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
