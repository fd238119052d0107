//! How jobs read and write files: splits, record readers, output formats and codecs.
