//! Standard output, whose reader may leave early, as `head` does.

use std::io::{self, Write};

/// Drops what nobody reads, so that a command still ends with the status of its work.
pub struct Output;

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match io::stdout().write(bytes) {
            Err(error) if is_unread(&error) => Ok(bytes.len()),
            written => written,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match io::stdout().flush() {
            Err(error) if is_unread(&error) => Ok(()),
            flushed => flushed,
        }
    }
}

pub fn is_unread(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}
