version: "2"

run:
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      # The layers of docs/architecture.md.
      rules:
        engine:
          files: ["**/agent/**", "!**/cmd/agent/**", "!$test"]
          deny:
            - {pkg: keelson/steps, desc: the engine does not know what a node is}
            - {pkg: keelson/manifests, desc: the engine does not know what a node is}
        certs:
          files: ["**/certs/**", "!$test"]
          deny:
            - {pkg: keelson/, desc: certs stands alone}
        product:
          files: ["!**/test/**", "!$test"]
          deny:
            - {pkg: keelson/test, desc: nothing that ships depends on the lab}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
