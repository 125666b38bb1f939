version: "2"

run:
  timeout: 15m

linters:
  default: standard
  settings:
    errcheck:
      exclude-functions:
        # This test helper asserts a failure, and returns it for a closer look.
        - (*precedent/cmd/precedent.home).fails

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
