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

  evidence:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: test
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
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          echo "$CONDA/condabin" >>"$GITHUB_PATH"
      - run: ./just evidence

  launcher:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: python3 xtask/dist/dist.py --only launcher
      - name: Check that the tag is the version in Cargo.toml
        run: ls "dist/mcp-conform-${GITHUB_REF_NAME#v}.tgz"
      - uses: actions/upload-artifact@v7
        with:
          name: packages-launcher
          path: dist
          overwrite: true

  packages:
    needs: launcher
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, static: false }
          - { os: ubuntu-24.04, static: true }
          - { os: ubuntu-24.04-arm, static: false }
          - { os: ubuntu-24.04-arm, static: true }
          - { os: macos-15, static: false }
          - { os: macos-15-intel, static: false }
          - { os: windows-2025, static: false }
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
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          python -m pip install --requirement xtask/dist/requirements.txt
      - if: matrix.static
        run: rustup target add "$(uname -m)-unknown-linux-musl"
      - run: python xtask/dist/dist.py --only program ${{ matrix.static && '--static' || '' }}
      # Before the launcher joins them, so that no two artifacts hold a file of one name.
      - uses: actions/upload-artifact@v7
        with:
          name: packages-${{ matrix.os }}${{ matrix.static && '-static' || '' }}
          path: dist
          overwrite: true
      - uses: actions/download-artifact@v7
        with:
          name: packages-launcher
          path: dist
      - name: Install each package, and have it judge a server
        if: ${{ !matrix.static }}
        run: python xtask/dist/check.py
      - name: Install each package on Alpine, and have it judge a server
        if: matrix.static
        run: docker run --rm --volume "$PWD:/source:ro" node:24-alpine sh -c 'apk add python3 && python3 /source/xtask/dist/check.py'

  release:
    needs: [test, evidence, packages]
    runs-on: ubuntu-24.04
    timeout-minutes: 90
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
      - uses: actions/download-artifact@v7
        with:
          pattern: packages-*
          merge-multiple: true
          path: dist
      - name: Build the binaries
        run: |
          ./just build
          tar -czf dist/binaries-x86_64-linux.tar.gz -C target/release mcp-conform context-kernel council-conform
      - name: Make the GitHub release, unless an earlier run did
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          [ "$(gh release view "$GITHUB_REF_NAME" --json isDraft --jq .isDraft)" = false ] ||
            gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*

  # Nothing goes to a registry until the owner has set these variables. See docs/releasing.md.
  publish:
    if: vars.PUBLISH_TO_PYPI == 'true' || vars.PUBLISH_TO_NPM == 'true'
    needs: release
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    environment: registries
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - name: Take the release's own files, so that every run publishes the same bytes
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release download "$GITHUB_REF_NAME" --pattern '*.whl' --dir dist/pypi
          gh release download "$GITHUB_REF_NAME" --pattern '*.tgz' --dir dist/npm
      - if: vars.PUBLISH_TO_PYPI == 'true'
        uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: dist/pypi
          skip-existing: true
      - if: vars.PUBLISH_TO_NPM == 'true'
        run: xtask/dist/publish-npm dist/npm

  deploy:
    needs: release
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    environment: production
    concurrency: production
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
      # There is no content/ here, so this ships only the Worker, and smokes without --expect.
      - name: Deploy and smoke-test
        env:
          CLOUDFLARE_API_TOKEN: ${{ secrets.CLOUDFLARE_API_TOKEN }}
          CLOUDFLARE_ACCOUNT_ID: ${{ secrets.CLOUDFLARE_ACCOUNT_ID }}
          MCP_TOKEN: ${{ secrets.MCP_TOKEN }}
          MCP_WRITE_TOKEN: ${{ secrets.MCP_WRITE_TOKEN }}
          DEPLOY_ENV: ${{ vars.DEPLOY_ENV }}
        run: |
          if [ -z "$CLOUDFLARE_API_TOKEN$CLOUDFLARE_ACCOUNT_ID" ]; then
            echo "::warning::The kernel was not deployed, since this repository has no Cloudflare secrets."
            exit
          fi
          # Without both tokens a first deploy would make its own, which would be lost with the runner.
          : "${MCP_TOKEN:?set this secret}" "${MCP_WRITE_TOKEN:?set this secret}"
          ./just deploy ${DEPLOY_ENV:+"--env=$DEPLOY_ENV"}
