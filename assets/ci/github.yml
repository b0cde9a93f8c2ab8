# Reviews each pull request with the persona `reviewer`. Save it as
# .github/workflows/agents-review.yml, and set these in the repository's settings:
#
#   secret    ANTHROPIC_API_KEY
#   variable  AGENTS_REPOSITORY     the address from which git clones `agents`
#   variable  AGENTS_COMMIT         the commit of it to build
#   variable  AGENTS_TASK           optional: what the reviewer is asked
#   variable  AGENTS_CODE_SCANNING  optional: `true` also sends the findings to code scanning
name: Agents review

# Never `pull_request_target`, which would give the key to anybody's pull request.
on: pull_request

permissions: {}

concurrency:
  group: agents-review-${{ github.ref }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      # Before the checkout, so that cargo and npm read no settings of the pull request.
      - name: Install agents
        env:
          AGENTS_REPOSITORY: ${{ vars.AGENTS_REPOSITORY }}
          AGENTS_COMMIT: ${{ vars.AGENTS_COMMIT }}
        run: |
          cd "$(mktemp -d)"
          git clone --quiet -- "${AGENTS_REPOSITORY:?set this variable}" .
          git switch --quiet --detach -- "${AGENTS_COMMIT:?set this variable}"
          cargo install --locked --path .
      - name: Install Claude Code
        run: npm install --global @anthropic-ai/claude-code@2.1.358
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - name: Review
        id: review
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          AGENTS_TASK: ${{ vars.AGENTS_TASK }}
          BASE_SHA: ${{ github.event.pull_request.base.sha }}
        run: |
          agents run --persona reviewer --agent claude --base "$BASE_SHA" \
            --fail-on high --timeout 1200 --format github "${AGENTS_TASK:-Review this pull request.}"
      - name: Write SARIF
        id: sarif
        if: ${{ !cancelled() && steps.review.outcome != 'skipped' }}
        run: |
          agents runs show last --format sarif >"$RUNNER_TEMP/agents.sarif"
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        if: ${{ !cancelled() && steps.sarif.outcome == 'success' }}
        with:
          name: agents-review
          path: ${{ runner.temp }}/agents.sarif

  # A job of its own, so that the agent's job has no token that can write.
  code-scanning:
    needs: review
    if: ${{ !cancelled() && vars.AGENTS_CODE_SCANNING == 'true' }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      # The upload knows a finding by its line's text.
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          persist-credentials: false
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          name: agents-review
          path: ${{ runner.temp }}
      - uses: github/codeql-action/upload-sarif@f443b600d91635bebf5b0d9ebc620189c0d6fba5 # v4.30.8
        with:
          sarif_file: ${{ runner.temp }}/agents.sarif
          ref: refs/pull/${{ github.event.pull_request.number }}/head
          sha: ${{ github.event.pull_request.head.sha }}
