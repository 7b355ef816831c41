# shellcheck shell=bash
# The standard library for Windows, for ./just check-windows.
target=x86_64-pc-windows-msvc
if [ ! -x "$TOOLS/windows/bin/rustc" ] && [ ! -d "$(rustc --print target-libdir --target $target)" ]; then
    rustup target add $target 2>/dev/null ||
        from_conda windows rust=1.96.0 rust-std-$target=1.96.0 ||
        fail "Rust has no Windows target. Run 'rustup target add $target', or install micromamba, and run this again."
fi
