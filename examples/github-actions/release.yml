# Copy it to .github/workflows/ of a repository that has a Pulumi project at its root, and a stack called prod.
# It expects the plugin to be hosted as docs/installing.md describes, and Google to trust the repository's OIDC token.
name: Release

on:
  pull_request:
  push:
    branches: [main]
  # After `rollout promote`, this lets the release go on.
  workflow_dispatch:
    inputs:
      may_delete:
        description: Allow a change that deletes VMs
        type: boolean
        default: false

permissions:
  contents: read
  id-token: write
  pull-requests: write

# A run that is cancelled stops its release halfway.
concurrency:
  group: release-${{ github.ref }}
  cancel-in-progress: false

defaults:
  run:
    shell: bash

jobs:
  release:
    runs-on: ubuntu-24.04
    env:
      PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
      MIG_REPORT: ${{ github.workspace }}/report.jsonl
    steps:
      - uses: actions/checkout@v4.2.2
        with:
          persist-credentials: false
      - uses: google-github-actions/auth@v2
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.SERVICE_ACCOUNT }}
      - uses: pulumi/actions@v6
      - name: Install the plugin, which is also the command
        env:
          PLUGIN_DOWNLOAD_URL: ${{ vars.PLUGIN_DOWNLOAD_URL }}
        run: |
          pulumi plugin install resource mig 0.1.0 --server "$PLUGIN_DOWNLOAD_URL"
          echo "$HOME/.pulumi/plugins/resource-mig-v0.1.0" >> "$GITHUB_PATH"
          : > "$MIG_REPORT"

      - name: Preview
        id: preview
        run: pulumi preview --stack prod --json > "$RUNNER_TEMP/preview.json"

      - name: Show the preview in the pull request
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
          RESULT: ${{ steps.preview.outcome }}
        run: |
          { printf 'Preview: %s\n\n' "$RESULT"; pulumi-resource-mig report "$MIG_REPORT"; } |
            gh pr comment "$NUMBER" --body-file -

      # Pulumi's own plan has the groups that are only deleted, of which a preview tells no provider.
      - name: Refuse a change that deletes VMs
        if: ${{ !inputs.may_delete }}
        run: |
          jq -es 'all(.vms.deleted == 0)' "$MIG_REPORT"
          jq -e '[.steps[]? | select(.urn | test("InstanceGroupManager::")) | .op] | all(test("delete|replace") | not)' \
            "$RUNNER_TEMP/preview.json"

      - name: Release
        if: github.event_name != 'pull_request' && github.ref == 'refs/heads/main'
        run: |
          : > "$MIG_REPORT"
          pulumi up --stack prod --yes --skip-preview && exit 0
          if jq -es 'map(.outcome) - ["SUCCEEDED"] | unique == ["AWAITING_APPROVAL"]' "$MIG_REPORT"; then
            echo "::error title=Awaiting approval::Run 'pulumi-resource-mig rollout promote GROUP', and start this workflow again."
          else
            echo "::error title=Failed::The release has failed. The summary says why."
          fi
          exit 1

      - name: Summarise
        if: ${{ !cancelled() }}
        run: pulumi-resource-mig report "$MIG_REPORT" >> "$GITHUB_STEP_SUMMARY"
