if command -v plangate > /dev/null; then exit 0; fi
: "${PLANGATE_DOWNLOAD_URL:?set this variable to the address of a plangate binary for Linux}"
binary="$RUNNER_TEMP/bin/plangate"
curl -fsSL --retry 3 --create-dirs -o "$binary" "$PLANGATE_DOWNLOAD_URL"
if [ -n "$PLANGATE_SHA256" ]; then echo "$PLANGATE_SHA256  $binary" | sha256sum -c; fi
chmod +x "$binary"
echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
