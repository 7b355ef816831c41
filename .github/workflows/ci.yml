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

  windows:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy
      - run: ./just check-windows

  packages:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: test
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          python -m pip install --requirement xtask/dist/requirements.txt
          python xtask/dist/dist.py
      - name: Check that the wheel works, and has the tag's version
        run: |
          python -m pip install --no-index dist/*.whl
          test "$(mcp-conform --version)" = "mcp-conform ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v7
        with:
          name: packages-${{ matrix.os }}
          path: dist

  # Nothing goes to a registry until the owner has set these variables. See docs/releasing.md.
  publish:
    if: vars.PUBLISH_TO_PYPI == 'true' || vars.PUBLISH_TO_NPM == 'true'
    needs: release
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    environment: registries
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          pattern: packages-*
          merge-multiple: true
          path: dist
      - run: mkdir wheels && mv dist/*.whl wheels
      - if: vars.PUBLISH_TO_PYPI == 'true'
        uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - name: Publish to npm, with the launcher after the binaries that it needs
        if: vars.PUBLISH_TO_NPM == 'true'
        run: for package in ./dist/mcp-conform-[a-z]*.tgz ./dist/mcp-conform-[0-9]*.tgz; do npm publish "$package"; done

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [test, packages]
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    environment: production
    concurrency: production
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - name: Install Rust, and offer conda to scripts/setup
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          echo "$CONDA/condabin" >>"$GITHUB_PATH"
      - run: ./just evidence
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

      - uses: actions/download-artifact@v7
        with:
          pattern: packages-*
          merge-multiple: true
          path: dist
      - name: Publish the binaries
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes "$RUNNER_TEMP/binaries-x86_64-linux.tar.gz" dist/*
