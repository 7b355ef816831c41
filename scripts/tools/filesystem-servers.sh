# shellcheck shell=bash
# The release of server-filesystem whose directory_tree fails, and the one that mended it.
need node
if [ ! -d "$TOOLS/filesystem-servers/node_modules" ]; then
    say "installing two releases of server-filesystem"
    npm install --prefix "$TOOLS/filesystem-servers" --ignore-scripts --loglevel=error @modelcontextprotocol/sdk@1.32.3 \
        v2025.11.25@npm:@modelcontextprotocol/server-filesystem@2025.11.25 \
        v2025.12.18@npm:@modelcontextprotocol/server-filesystem@2025.12.18
fi
