//! Keeps a record on one line for every reader. JSON allows U+2028 and U+2029 in a string as they
//! are, but Node's reader of lines ends a line at each, and the agent then loses that record.

use std::io::{self, Write};

/// Escapes them in the JSON that passes through. Each write must hold whole characters.
pub struct Escaping<'a>(pub &'a mut dyn Write);

impl Write for Escaping<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut done = 0;
        for at in memchr::memmem::find_iter(bytes, b"\xe2\x80") {
            let escape = match bytes.get(at + 2) {
                Some(0xa8) => br"\u2028",
                Some(0xa9) => br"\u2029",
                _ => continue,
            };
            self.0.write_all(&bytes[done..at])?;
            self.0.write_all(escape)?;
            done = at + 3;
        }
        self.0.write_all(&bytes[done..]).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
