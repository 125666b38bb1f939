# Hooks for https://pre-commit.com. Each reviews what is staged, with the history of the
# checkout's repo, and only advises. To stop a commit, set args: [--repo=., --gate=high].

- id: precedent
  name: precedent
  description: Review the staged changes with the precedent that is on PATH.
  language: system
  entry: precedent review --staged
  args: [--repo=.]
  stages: [pre-commit]
  pass_filenames: false
  # pre-commit would skip a commit that only deletes files, and hide the output of a hook that passes.
  always_run: true
  verbose: true

# A newer build upgrades the database, which an older precedent then refuses. Keep rev at the version that you run.
- id: precedent-from-source
  name: precedent
  description: Review the staged changes with a precedent that pre-commit builds. It needs Go and a C compiler.
  language: golang
  entry: precedent review --staged
  args: [--repo=.]
  stages: [pre-commit]
  pass_filenames: false
  always_run: true
  verbose: true
