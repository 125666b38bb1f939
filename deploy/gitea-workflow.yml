# Reviews pull requests with no server. Copy this to .gitea/workflows/, or for Forgejo to
# .forgejo/workflows/, and set the variables and secrets that docs/forges.md lists.
#
# pull_request_target runs this file as the base branch has it, with its secrets, for forks too.
# That is safe only while no step checks out or runs the pull request's content.
# precedent reads the diff through the API, and guidelines from the base commit.
name: precedent

on:
  pull_request_target:
    types: [opened, reopened, synchronize, edited]

# Two runs with databases of their own could both post the same comment. Gitea obeys this from 1.26.
concurrency:
  group: precedent-${{ github.event.pull_request.number }}

jobs:
  review:
    if: ${{ !github.event.pull_request.draft }}
    runs-on: ubuntu-latest

    services:
      postgres:
        image: pgvector/pgvector:pg18
        env:
          POSTGRES_HOST_AUTH_METHOD: trust

    env:
      PRECEDENT_HOME: ${{ github.workspace }}
      # With a lasting database, each run imports only the comments that are new.
      PRECEDENT_PG_DSN: ${{ secrets.PRECEDENT_PG_DSN || 'postgres://postgres@postgres:5432/postgres?sslmode=disable' }}
      PRECEDENT_FORGE_TOKEN: ${{ secrets.PRECEDENT_FORGE_TOKEN }}
      SERVER: ${{ github.server_url }}
      REPO: ${{ github.repository }}
      NUMBER: ${{ github.event.pull_request.number }}

    steps:
      - name: Decide whether to review
        id: decide
        env:
          AUTHOR: ${{ github.event.pull_request.user.login }}
          HEAD_REPO: ${{ github.event.pull_request.head.repo.full_name }}
          HEAD_SHA: ${{ github.event.pull_request.head.sha }}
          ACTION: ${{ github.event.action }}
          NEW_BASE: ${{ github.event.changes.ref.from }}
        run: |
          : "${PRECEDENT_FORGE_TOKEN:?set the secret PRECEDENT_FORGE_TOKEN}"
          ask() {
            curl --fail --silent --show-error --header "Authorization: token $PRECEDENT_FORGE_TOKEN" "$SERVER/api/v1/repos/$REPO/$1"
          }
          # A stranger's fork does not get to spend the model's budget. Those who may be
          # assigned are those who may write, which only an admin can ask directly.
          writers=$(ask assignees)
          if [[ $HEAD_REPO != "$REPO" && $writers != *"\"login\":\"$AUTHOR\""* ]]; then
            echo "Not reviewed: it comes from a fork, and its author may not write here."
          # The end of a draft is an edit like any other, so the summary has to tell whether one is due.
          elif [[ $ACTION == edited && -z $NEW_BASE && $(ask "issues/$NUMBER/comments") == *precedent:summary*"\`${HEAD_SHA:0:7}\`"* ]]; then
            echo "Not reviewed: this commit has its review."
          else
            echo review=true >>"$GITHUB_OUTPUT"
          fi

      - name: Install precedent
        if: steps.decide.outputs.review == 'true'
        env:
          URL: ${{ vars.PRECEDENT_URL }}
          SHA256: ${{ vars.PRECEDENT_SHA256 }}
          MODEL: ${{ vars.PRECEDENT_MODEL }}
          BASE_URL: ${{ vars.PRECEDENT_BASE_URL }}
        run: |
          curl --fail --silent --show-error --location --output release.tar.gz "${URL:?set the variable PRECEDENT_URL}"
          echo "${SHA256:?set the variable PRECEDENT_SHA256}  release.tar.gz" | sha256sum --check --strict
          tar --extract --strip-components 1 --file release.tar.gz
          ./precedent init --forge gitea --forge-url "$SERVER" --forge-token-env PRECEDENT_FORGE_TOKEN \
            --model "${MODEL:?set the variable PRECEDENT_MODEL}" --base-url "$BASE_URL" >/dev/null
          # The runner may not have waited for Postgres to start.
          timeout 1m sh -c 'until ./precedent db migrate; do sleep 2; done'

      # A review with fewer precedents is better than none.
      - name: Import the review history
        if: steps.decide.outputs.review == 'true'
        run: timeout 10m ./precedent backfill --repo "gitea/$REPO" || echo "The review goes on with the history that was read."

      - name: Review
        if: steps.decide.outputs.review == 'true'
        env:
          PRECEDENT_LLM_API_KEY: ${{ secrets.PRECEDENT_LLM_API_KEY }}
        # The output quotes the diff, which must not pass for a command to the runner.
        run: |
          resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
          echo "::stop-commands::$resume"
          trap 'echo "::$resume::"' EXIT
          timeout 20m ./precedent review --pr "gitea/$REPO#$NUMBER" --post
