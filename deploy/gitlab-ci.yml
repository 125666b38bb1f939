# Reviews merge requests with no server. Copy this into your project, include it from
# .gitlab-ci.yml, and set the CI/CD variables that docs/forges.md lists.
#
# It reviews the branches of this project, and checks nothing out: precedent reads the
# diff through the API, and guidelines from the base commit.
#
# A fork's merge request is skipped. Its pipeline runs in the fork, which has none of your
# variables. If a member runs it in this project instead, the fork's own .gitlab-ci.yml
# gets them all, whatever this file says. To review forks, use `precedent serve`.

precedent:
  stage: test
  needs: []
  # A before_script or a cache of the project's must not run beside these secrets.
  inherit:
    default: false
  rules:
    - if: $CI_PIPELINE_SOURCE != "merge_request_event" || $CI_MERGE_REQUEST_EVENT_TYPE == "merge_train"
      when: never
    - if: $CI_MERGE_REQUEST_SOURCE_PROJECT_ID != $CI_MERGE_REQUEST_PROJECT_ID
      when: never
    # Marking a draft as ready starts no pipeline, so its review waits for a click.
    - if: $CI_MERGE_REQUEST_DRAFT == "true"
      when: manual
      allow_failure: true
    - when: on_success
  # Two runs with databases of their own could both post the same comment.
  resource_group: precedent-$CI_MERGE_REQUEST_IID
  timeout: 30m
  image: buildpack-deps:trixie-curl
  services:
    - name: pgvector/pgvector:pg18
      alias: postgres
  variables:
    GIT_STRATEGY: none
    POSTGRES_HOST_AUTH_METHOD: trust
    # A CI/CD variable of this name wins. With a lasting database, each run imports only what is new.
    PRECEDENT_PG_DSN: postgres://postgres@postgres:5432/postgres?sslmode=disable
  script:
    # A runner may reuse the project's folder, so nothing that lies there is trusted.
    - |
      rm -f gl-code-quality-report.json
      : "${PRECEDENT_FORGE_TOKEN:?set the variable PRECEDENT_FORGE_TOKEN, and do not protect it}"
      PRECEDENT_HOME=$(mktemp -d)
      export PRECEDENT_HOME PATH="$PRECEDENT_HOME:$PATH"
      archive=$PRECEDENT_HOME/release.tar.gz
      curl --fail --silent --show-error --location --output "$archive" "${PRECEDENT_URL:?set the variable PRECEDENT_URL}"
      echo "${PRECEDENT_SHA256:?set the variable PRECEDENT_SHA256}  $archive" | sha256sum --check --strict || exit
      tar --extract --strip-components 1 --file "$archive" --directory "$PRECEDENT_HOME"
    - |
      precedent init --forge gitlab --forge-url "$CI_SERVER_URL" --forge-token-env PRECEDENT_FORGE_TOKEN \
        --model "${PRECEDENT_MODEL:?set the variable PRECEDENT_MODEL}" --base-url "${PRECEDENT_BASE_URL:-}" >/dev/null
    # A review with fewer precedents is better than none.
    - |
      timeout 10m precedent backfill --repo "gitlab/$CI_MERGE_REQUEST_PROJECT_PATH" || echo "The review goes on with the history that was read."
    - |
      precedent review --pr "gitlab/$CI_MERGE_REQUEST_PROJECT_PATH!$CI_MERGE_REQUEST_IID" --post -o codequality >gl-code-quality-report.json
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json

# A merge request shows its report only as a difference from one of its target branch.
precedent-baseline:
  stage: test
  needs: []
  inherit:
    default: false
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  image: buildpack-deps:trixie-curl
  variables:
    GIT_STRATEGY: none
  script:
    - echo '[]' >gl-code-quality-report.json
  artifacts:
    reports:
      codequality: gl-code-quality-report.json
