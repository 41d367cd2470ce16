# The hooks call the Makefile, so they use the same tools and versions as CI. They need `make setup` first.
repos:
  - repo: local
    hooks:
      - id: format
        name: make format
        entry: make format
        language: system
        pass_filenames: false
      - id: lint
        name: make lint
        entry: make lint
        language: system
        pass_filenames: false
