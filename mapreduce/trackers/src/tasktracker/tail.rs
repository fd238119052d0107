//! The end of what a process printed. A task may print without limit, and the cause of a failure comes last.

use std::{collections::VecDeque, io, os::fd::OwnedFd};

use parking_lot::Mutex;
use tokio::{io::AsyncReadExt, net::unix::pipe};

const READ_BYTES: usize = 64 << 10;

pub struct Tail {
    limit_bytes: usize,
    /// What is kept, and how many bytes before it were dropped.
    kept: Mutex<(VecDeque<u8>, usize)>,
}

impl Tail {
    pub fn new(limit_bytes: usize) -> Self {
        Self { limit_bytes, kept: Mutex::default() }
    }

    /// Reads until every writer has closed the pipe.
    pub async fn follow(&self, pipe: OwnedFd) -> io::Result<()> {
        let mut pipe = pipe::Receiver::from_owned_fd(pipe)?;
        let mut chunk = Vec::with_capacity(READ_BYTES);
        while pipe.read_buf(&mut chunk).await? > 0 {
            self.push(&chunk);
            chunk.clear();
        }
        Ok(())
    }

    fn push(&self, chunk: &[u8]) {
        let (bytes, dropped) = &mut *self.kept.lock();
        bytes.extend(chunk);
        *dropped += bytes.drain(..bytes.len().saturating_sub(self.limit_bytes)).len();
    }

    pub fn text(&self) -> String {
        let (bytes, dropped) = &mut *self.kept.lock();
        let text = String::from_utf8_lossy(bytes.make_contiguous());
        if *dropped == 0 { text.into_owned() } else { format!("[the first {dropped} bytes were not kept]\n{text}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_end_is_kept() {
        let tail = Tail::new(4);
        tail.push(b"abc");
        assert_eq!(tail.text(), "abc");
        tail.push(b"defg");
        assert_eq!(tail.text(), "[the first 3 bytes were not kept]\ndefg");
    }
}
