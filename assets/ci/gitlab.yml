# Reviews each merge request with the persona `reviewer`. Add it to .gitlab-ci.yml, and set these
# variables in the project's CI/CD settings:
#
#   ANTHROPIC_API_KEY  masked
#   AGENTS_REPOSITORY  the address from which git clones `agents`
#   AGENTS_COMMIT      the commit of it to build
#   AGENTS_TASK        optional: what the reviewer is asked
agents-review:
  stage: test
  image: rust:1.95
  timeout: 45 minutes
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  before_script:
    # Outside of the checkout, so that cargo and npm read no settings of the merge request.
    - |
      cd "$(mktemp -d)"
      git clone --quiet -- "${AGENTS_REPOSITORY:?set this variable}" .
      git switch --quiet --detach -- "${AGENTS_COMMIT:?set this variable}"
      cargo install --locked --path .
    - |
      apt-get update -qq
      apt-get install -y -qq --no-install-recommends npm
      npm install --global @anthropic-ai/claude-code@2.1.358
  script:
    - |
      cd "$CI_PROJECT_DIR"
      # The merge request may have put a link there.
      rm -f gl-code-quality-report.json
      status=0
      agents run --persona reviewer --agent claude \
        --base "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}" \
        --fail-on high --timeout 1200 "${AGENTS_TASK:-Review this merge request.}" || status=$?
      agents runs show last --format gitlab >gl-code-quality-report.json
      exit "$status"
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json

# A merge request shows its findings only if the target branch has a report to compare them with.
agents-review-baseline:
  stage: test
  image: rust:1.95
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_STRATEGY: none
  script:
    - echo '[]' >gl-code-quality-report.json
  artifacts:
    reports:
      codequality: gl-code-quality-report.json
