set shell := ["bash", "-euo", "pipefail", "-c"]
set positional-arguments

export PATH := justfile_directory() / ".tools/bin:" + justfile_directory() / "node_modules/.bin:" + env("PATH")

run := "exec scripts/run"
xtask := run + " xtask"
# The tests mostly wait for servers, so more of them run than there are cores.
nextest := "NEXTEST_TEST_THREADS=${NEXTEST_TEST_THREADS:-$((3 * " + num_cpus() + "))} cargo nextest run --workspace --locked"

test_tools := "nextest node python uv linters chromium tmux wasm"

[private]
default:
    @just --list --unsorted

# Judge the real Worker under wrangler dev; extra flags go to `mcp-conform check`
[no-exit-message]
conform *flags:
    @{{ xtask }} conform "$@"

# Format check, lints, and the unit, snapshot, mutant and end-to-end tests
test:
    @# These pipes carry nothing. They run all sides at once, and unlike `&` they heed Ctrl-C.
    scripts/setup {{ test_tools }} | just lint
    scripts/build-worker worker | scripts/build-worker council | cargo test --workspace --locked --no-run --quiet
    {{ nextest }}
    @# With no example to run, rustdoc would still take seconds for each library.
    if git grep -qE '^ *//[/!] ```' -- '*.rs'; then cargo test --workspace --locked --doc; fi

# The slow proofs: mutants against whole suites and real clients, and public packages. Takes nextest's filters
evidence *filters:
    scripts/setup nextest
    {{ nextest }} --profile evidence "$@"

# The format check, linters and type checkers alone
lint:
    cargo fmt --all --check
    cargo clippy --workspace --all-targets --locked -- -D warnings
    scripts/setup node python linters
    @# With the Workers' own profile, so that their builds reuse its macros and build scripts.
    scripts/with-wasm cargo clippy --locked --profile wasm -p context-kernel-worker -p council-worker --target wasm32-unknown-unknown -- -D warnings
    biome ci --error-on-warnings
    git ls-files -z '*tsconfig.json' | xargs -0 -r -n 1 tsc --noEmit --project
    ruff format --check && ruff check
    mypy --strict fixtures/servers tests/released/record xtask/dist
    actionlint
    git ls-files -z just .ci/run conformance/action.sh scripts tests/check-install xtask/dist/publish-npm | xargs -0 shellcheck

# Install the packages and both binaries outside the checkout, and use them (slow)
check-install:
    @tests/check-install

# Check that a suite which follows the released guide still compiles and runs
check-api:
    scripts/setup nextest
    {{ nextest }} --test released library::

# Both Workers, and the binaries in target/release/
build:
    scripts/build-worker worker
    scripts/build-worker council
    scripts/build-council-page
    cargo build --release --locked -p mcp-conform -p context-kernel -p council-conform

# The harness as a wheel, npm packages and an archive, in dist/; --static is for Alpine
dist *flags:
    scripts/setup dist
    .tools/dist/bin/python xtask/dist/dist.py "$@"

# Check that the harness compiles for Windows
check-windows:
    scripts/setup windows
    @# The override skips ring's C code, which would need Microsoft's compiler.
    PATH="$PWD/.tools/windows/bin:$PATH" cargo clippy --locked -p mcp-conform --target x86_64-pc-windows-msvc --target-dir target/windows \
        --config "target.x86_64-pc-windows-msvc.$(cargo metadata --locked --format-version 1 | grep -o 'ring_core_[0-9_]*' | head -1).rustc-cfg=[]" -- -D warnings

# Serve the kernel on 127.0.0.1 (PORT, STATE_DIR, CONTENT_DIR, READ_TOKEN, WRITE_TOKEN)
[no-exit-message]
dev:
    @{{ xtask }} dev

# The owner's commands: init, build, push, pull, restore, forget, status, connect, promote
[no-exit-message]
kernel *args:
    @scripts/setup node
    @{{ run }} context-kernel "$@"

# Check, read-only, that URL conforms and serves what artifacts/ holds
[no-exit-message]
smoke url *flags:
    @{{ xtask }} smoke "$@"

# Test, deploy, publish and smoke-test the kernel
[no-exit-message]
deploy *flags:
    @{{ xtask }} deploy "$@"

# The project's own wrangler, for login, rollback and tail
[no-exit-message]
wrangler *args:
    @scripts/setup node
    @exec wrangler "$@"

# Serve the council on 127.0.0.1 (PORT, STATE_DIR, and its settings)
[no-exit-message]
council:
    @{{ xtask }} council

# Migrate, deploy and smoke-test the council
[no-exit-message]
deploy-council *flags:
    @{{ xtask }} deploy-council "$@"

# Run the side-by-side benchmarks
bench *flags:
    @{{ run }} bench "$@"
