# Reviews pull requests with no server. Copy this to .github/workflows/, and set
# the variables and secrets that docs/service.md lists.
#
# pull_request_target runs this file as the base repo has it, with its secrets.
# That is safe only while no step checks out or runs the pull request's content.
# precedent reads the diff through the API, and guidelines from the base commit.
name: precedent

on:
  pull_request_target:
    types: [opened, reopened, ready_for_review, synchronize]

permissions:
  contents: read
  pull-requests: write

# Two runs with databases of their own could both post the same comment.
concurrency:
  group: precedent-${{ github.event.pull_request.number }}

jobs:
  review:
    # A stranger's pull request does not get to spend the model's budget.
    if: >-
      !github.event.pull_request.draft && github.event.pull_request.user.type != 'Bot' &&
      (github.event.pull_request.head.repo.full_name == github.repository ||
       contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR", "CONTRIBUTOR"]'), github.event.pull_request.author_association))
    runs-on: ubuntu-latest
    timeout-minutes: 30

    services:
      postgres:
        image: pgvector/pgvector:pg18
        env:
          POSTGRES_HOST_AUTH_METHOD: trust
        ports:
          - 127.0.0.1:5432:5432
        options: --health-cmd "pg_isready --host 127.0.0.1" --health-interval 2s --health-retries 30

    env:
      PRECEDENT_HOME: ${{ github.workspace }}
      # With a lasting database, each run imports only the comments that are new.
      PRECEDENT_PG_DSN: ${{ secrets.PRECEDENT_PG_DSN || 'postgres://postgres@127.0.0.1:5432/postgres?sslmode=disable' }}
      GITHUB_TOKEN: ${{ github.token }}

    steps:
      - name: Install precedent
        env:
          URL: ${{ vars.PRECEDENT_URL }}
          SHA256: ${{ vars.PRECEDENT_SHA256 }}
          MODEL: ${{ vars.PRECEDENT_MODEL }}
          BASE_URL: ${{ vars.PRECEDENT_BASE_URL }}
        run: |
          curl --fail --silent --show-error --location --output release.tar.gz "${URL:?set the variable PRECEDENT_URL}"
          echo "${SHA256:?set the variable PRECEDENT_SHA256}  release.tar.gz" | sha256sum --check --strict
          tar --extract --strip-components 1 --file release.tar.gz
          cat >config.toml <<TOML
          [embedding]
          enabled = true
          provider = "local"

          [review]
          model = "$MODEL"
          base_url = "$BASE_URL"

          [github]
          api_url = "$GITHUB_API_URL"
          TOML

      # A review with fewer precedents is better than none.
      - name: Import the review history
        timeout-minutes: 10
        continue-on-error: true
        run: ./precedent backfill --repo "$GITHUB_REPOSITORY"

      - name: Review
        env:
          PRECEDENT_LLM_API_KEY: ${{ secrets.PRECEDENT_LLM_API_KEY }}
          NUMBER: ${{ github.event.pull_request.number }}
        # The output quotes the diff, which must not pass for a command to the runner.
        run: |
          resume=$(openssl rand -hex 16)
          echo "::stop-commands::$resume"
          trap 'echo "::$resume::"' EXIT
          ./precedent review --pr "$GITHUB_REPOSITORY#$NUMBER" --post
