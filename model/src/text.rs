//! Files as people's tools save them.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// Without its byte-order mark, and converted if it is UTF-16. Bad UTF-8 is left as it is.
pub fn as_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or(match bytes {
        [0, _, ..] => (UTF_16BE, 0),
        [_, 0, ..] => (UTF_16LE, 0),
        _ => (UTF_8, 0),
    });
    if encoding == UTF_8 {
        return bytes[mark..].into();
    }
    encoding.decode_without_bom_handling(&bytes[mark..]).0.into_owned().into_bytes().into()
}

/// What is neither UTF-8 nor UTF-16 is read as Windows-1252.
pub fn decode(bytes: &[u8]) -> String {
    String::from_utf8(as_utf8(bytes).into_owned()).unwrap_or_else(|error| {
        WINDOWS_1252.decode_without_bom_handling(error.as_bytes()).0.into_owned()
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_encoding_gives_the_same_text() {
        let saved: [&[u8]; 5] =
            [b"a\xc3\xa9", b"\xef\xbb\xbfa\xc3\xa9", b"\xff\xfea\0\xe9\0", b"\0a\0\xe9", b"a\xe9"];
        assert_eq!(saved.map(super::decode), ["aé"; 5]);
    }
}
