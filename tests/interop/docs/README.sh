# Cargo's part takes minutes, so the binary under test stands in for what it builds. scripts/fresh-clone runs it all.
cargo() { if [[ $1 == run ]]; then minidfs "${@:4}"; fi; }
cp "$KIT/README.md" .
