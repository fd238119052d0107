# The template's own binary stands in for a release build of the new crate, which test_new.py really builds.
cargo() { if [[ $1 == build ]]; then install -D "$KIT/word-count" target/release/my-job; fi; }
usual
