name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

env:
  # The oldest Rust that the workspace supports. Pinned, since each new clippy has new warnings.
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - name: Install Rust, and offer conda to scripts/setup
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
          echo "$CONDA/condabin" >>"$GITHUB_PATH"
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cargo/registry
            .tools/cargo
            target
          key: test-${{ env.RUSTUP_TOOLCHAIN }}-${{ hashFiles('Cargo.lock') }}
      - run: ./just test

      - name: Judge the kernel through our own action
        id: conform
        uses: ./conformance
        env:
          PORT: 8787
          READ_TOKEN: read-token-for-this-job-only
          WRITE_TOKEN: write-token-for-this-job-only
        with:
          url: http://127.0.0.1:8787/mcp
          command: check
          spawn: ./just dev
          token: read-token-for-this-job-only
          write-token: write-token-for-this-job-only
          args: --allow-writes --strict --spawn-timeout 10m
      - if: ${{ !cancelled() && steps.conform.outputs.reports }}
        uses: actions/upload-artifact@v7
        with:
          name: reports
          path: ${{ steps.conform.outputs.reports }}

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    environment: production
    concurrency: production
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          # check-api builds the released commits.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - name: Install Rust, and offer conda to scripts/setup
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          echo "$CONDA/condabin" >>"$GITHUB_PATH"
      - run: ./just check-api
      - name: Build the binaries
        run: |
          ./just build
          tar -czf "$RUNNER_TEMP/binaries-x86_64-linux.tar.gz" -C target/release mcp-conform context-kernel council-conform

      # There is no content/ here, so this ships only the Worker, and smokes without --expect.
      - name: Deploy and smoke-test
        env:
          CLOUDFLARE_API_TOKEN: ${{ secrets.CLOUDFLARE_API_TOKEN }}
          CLOUDFLARE_ACCOUNT_ID: ${{ secrets.CLOUDFLARE_ACCOUNT_ID }}
          MCP_TOKEN: ${{ secrets.MCP_TOKEN }}
          MCP_WRITE_TOKEN: ${{ secrets.MCP_WRITE_TOKEN }}
          DEPLOY_ENV: ${{ vars.DEPLOY_ENV }}
        # Without both tokens a first deploy would make its own, which would be lost with the runner.
        run: |
          : "${MCP_TOKEN:?set this secret}" "${MCP_WRITE_TOKEN:?set this secret}"
          ./just deploy ${DEPLOY_ENV:+"--env=$DEPLOY_ENV"}

      - name: Publish the binaries
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes "$RUNNER_TEMP/binaries-x86_64-linux.tar.gz"
