# Reviews pull requests with no server. Copy this to .github/workflows/, and set
# the variables and secrets that docs/service.md lists.
#
# As it stands, it reviews the branches of this repo. GitHub gives a fork's pull
# request no secrets. To review those too, write pull_request_target in place of
# pull_request below. On a public repo, an admin must first allow that event in
# an Actions policy (Settings, Policies), or the workflow never runs.
#
# pull_request_target runs this file as the default branch has it, with its secrets.
# That is safe only while no step checks out or runs the pull request's content.
# precedent reads the diff through the API, and guidelines from the base commit.
name: precedent

on:
  pull_request:
    types: [opened, reopened, ready_for_review, synchronize, edited]

permissions:
  contents: read
  pull-requests: write

jobs:
  # A stranger's fork does not get to spend the model's budget. A member whose
  # membership is private looks like a stranger, so their role is asked for too.
  fork:
    if: github.event_name == 'pull_request_target' && github.event.pull_request.head.repo.full_name != github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 2
    outputs:
      trusted: ${{ steps.author.outputs.trusted }}
    steps:
      - id: author
        env:
          GITHUB_TOKEN: ${{ github.token }}
          AUTHOR: ${{ github.event.pull_request.user.login }}
          KNOWN: >-
            ${{ github.event.repository.private ||
            contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR", "CONTRIBUTOR"]'), github.event.pull_request.author_association) }}
        run: |
          if [ "$KNOWN" != true ]; then
            KNOWN=$(curl --silent --show-error --globoff --header "Authorization: Bearer $GITHUB_TOKEN" \
              "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/collaborators/$AUTHOR/permission" |
              jq '.permission == "admin" or .permission == "write" or .role_name == "triage"')
          fi
          echo "trusted=$KNOWN" >>"$GITHUB_OUTPUT"

  review:
    needs: fork
    # Of all edits, only a new base branch changes the diff.
    if: >-
      !cancelled() && !github.event.pull_request.draft && github.event.pull_request.user.type != 'Bot' &&
      (github.event.action != 'edited' || github.event.changes.base) &&
      (github.event.pull_request.head.repo.full_name == github.repository || needs.fork.outputs.trusted == 'true')
    # Two runs with databases of their own could both post the same comment.
    concurrency:
      group: precedent-${{ github.event.pull_request.number }}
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
