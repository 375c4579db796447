//! The encodings that spreadsheets save. Bytes that fit none are refused, never guessed at.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::Remark;

const NOT_TEXT: [(&[u8], &str); 6] = [
    (b"PK\x03\x04", "a workbook (.xlsx or .ods) or a zip archive"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook (.xls)"),
    (b"\x1f\x8b", "compressed with gzip"),
    (b"%PDF-", "a PDF"),
    (b"\xff\xfe\0\0", "in UTF-32"),
    (b"\0\0\xfe\xff", "in UTF-32"),
];
const ADVICE: &str = "save it as CSV in UTF-8";

/// The text, and a warning if its encoding had to be assumed.
pub(super) fn decode(bytes: &[u8]) -> Result<(String, Option<Remark>), Remark> {
    if let Some((_, what)) = NOT_TEXT.iter().find(|(start, _)| bytes.starts_with(start)) {
        return Err(Remark::on_file(format!("the file is {what}; {ADVICE}")));
    }
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or(match bytes {
        [0, _, ..] => (UTF_16BE, 0),
        [_, 0, ..] => (UTF_16LE, 0),
        _ => (UTF_8, 0),
    });
    let bytes = &bytes[mark..];
    let (text, is_malformed) = encoding.decode_without_bom_handling(bytes);
    let refuse = |text: &str, at: usize, what: &str| {
        Remark::on_file(format!("line {} {what}; {ADVICE}", text[..at].matches('\n').count() + 1))
    };
    if !is_malformed {
        return match text.find('\0') {
            Some(at) if encoding == UTF_8 && text.matches('\0').count() * 4 > text.len() => {
                Err(refuse(&text, at, "is not text"))
            }
            _ => Ok((text.into_owned(), None)),
        };
    }
    let is_partly_utf8 = bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
    if mark > 0 || encoding != UTF_8 || is_partly_utf8 {
        let at = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
        return Err(refuse(
            &text,
            at,
            &format!("is not in {}, as other parts of the file are", encoding.name()),
        ));
    }
    let text = WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned();
    match text.find(|c: char| c.is_control() && !c.is_ascii_whitespace()) {
        Some(at) => Err(refuse(&text, at, "is in neither UTF-8, UTF-16 nor Windows-1252")),
        None => Ok((
            text,
            Some(Remark::on_file(
                "the file is not UTF-8, and was read as Windows-1252; check its accented letters",
            )),
        )),
    }
}
