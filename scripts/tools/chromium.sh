# shellcheck shell=bash
# Browser tests use CHROMIUM, or else the first of these names on PATH. The headless shell is
# Chromium without its windows, each of which costs more than a test's page.
if [ -z "${CHROMIUM:-}" ] && ! have chromium-headless-shell && ! have chromium && ! have chromium-browser && ! have google-chrome; then
    if [ "$(id -u)" != 0 ] || ! have apt-get; then
        fail "The browser tests need Chromium. Install it, or set CHROMIUM to its path, and run this again."
    fi
    say "installing Chromium with apt"
    apt-get update -qq
    browser=chromium-headless-shell
    apt-cache show "$browser" >/dev/null 2>&1 || browser=chromium
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$browser" fonts-dejavu-core >/dev/null
fi
