cp "$KIT/dist"/* .
# The page installs its own.
rm "$(command -v minidfs)"
PATH=$HOME/.local/bin:$PATH
