# Compares each cluster with its stored description every morning. The job fails, with exit code 5,
# when upi deploy would change something. It writes nothing to Azure and takes no lease.
#
# Copy to .github/workflows/. The variables are those of github-install.yml.
name: Check clusters for drift

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  id-token: write

defaults:
  run:
    shell: bash

jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    strategy:
      fail-fast: false
      matrix:
        cluster: [dev, prod]
    env:
      AZURE_TENANT_ID: ${{ vars.AZURE_TENANT_ID }}
      AZURE_CLIENT_ID: ${{ vars.AZURE_CLIENT_ID }}
      AZURE_SUBSCRIPTION_ID: ${{ vars.AZURE_SUBSCRIPTION_ID }}
      UPI_AUTH: github
      UPI_DIR: cluster
      UPI_STORE: ${{ vars.STORE_CONTAINER_URL }}/${{ matrix.cluster }}
    steps:
      - name: Fetch upi
        env:
          UPI_ARCHIVE_URL: ${{ vars.UPI_ARCHIVE_URL }}
        run: |
          curl -fsSL "$UPI_ARCHIVE_URL" | tar -xz -C "$RUNNER_TEMP" --strip-components=1
          echo "$RUNNER_TEMP" >>"$GITHUB_PATH"
      - run: upi plan --exit-code
