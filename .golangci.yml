version: "2"
run:
  tests: true
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocritic
    - misspell
    - nilnesserr
    - nolintlint
    - unconvert
    - unparam
    - wastedassign
  exclusions:
    presets:
      # Closing what was only read, and printing, have no error worth handling.
      - std-error-handling
