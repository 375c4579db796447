//! Takes credentials out of text before it is stored, logged or shown.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

const SECRET_WORDS: &str = "password|passwd|pwd|secret|token|credentials?|signature|\
                            (?:api|access|secret|private|account)[_.-]?key(?:[_.-]?id)?";

/// Each pattern keeps its groups `before` and `after`, and hides what lies between them.
static RULES: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        // scheme://user:password@host, where the password may itself hold an @ or a slash
        r#"(?P<before>://[^\s:/@'"]*:)(?:\d*[^\s\d/'"][^\s'"]*|\d+)(?P<after>@)"#.to_owned(),
        // Oracle's user/password@host
        r"(?P<before>jdbc:oracle:\w+:[^\s/@]+/)[^\s@]+(?P<after>@)".to_owned(),
        // password='x', "token": "x", PASSWORD 'x', IDENTIFIED BY 'x'
        format!(
            r#"(?P<before>(?:{SECRET_WORDS}|identified\s+by)(?:['"]?\s*(?:=>?|:)\s*|\s+))(?:'(?:[^']|'')*'|"[^"]*")"#
        ),
        // password=x, in a URL, a connection string or a command line
        format!(r#"(?P<before>(?:{SECRET_WORDS}|\bsig)=)[^\s&;'"(*][^\s&;'"]*"#),
        r"(?P<before>authorization\W{1,4}(?:bearer|basic)\s+)[\w.~+/=-]+".to_owned(),
    ]
    .map(|pattern| Regex::new(&format!("(?i){pattern}")).expect("a fixed pattern"))
});

pub fn text(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    if !text.contains([':', '=', '\'', '"']) {
        return text;
    }
    for rule in RULES.iter() {
        if let Cow::Owned(hidden) = rule.replace_all(&text, "${before}***${after}") {
            text = Cow::Owned(hidden);
        }
    }
    text
}

/// Takes them out of every string in a value.
pub fn json(value: Value) -> Value {
    json_with(value, |string| text(string).into_owned())
}

/// The same, for a caller whose `hide` does more to a string than [`text`] does.
pub fn json_with(value: Value, hide: fn(&str) -> String) -> Value {
    match value {
        Value::String(string) => hide(&string).into(),
        Value::Array(items) => items.into_iter().map(|item| json_with(item, hide)).collect(),
        Value::Object(members) => {
            members.into_iter().map(|(key, value)| (key, json_with(value, hide))).collect()
        }
        other => other,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn hides_credentials() {
        for (sent, expected) in [
            ("postgres://app:s3cr3t@db:5432/shop", "postgres://app:***@db:5432/shop"),
            ("postgres://app:p@s/s@db/shop failed", "postgres://app:***@db/shop failed"),
            ("redis://:1234@cache", "redis://:***@cache"),
            (
                "jdbc:mysql://db/x?user=a&password=s3&ssl=1",
                "jdbc:mysql://db/x?user=a&password=***&ssl=1",
            ),
            ("Server=db;PWD=s3;App=x", "Server=db;PWD=***;App=x"),
            ("jdbc:oracle:thin:scott/tiger@db:1521", "jdbc:oracle:thin:scott/***@db:1521"),
            ("CREATE USER a PASSWORD 'it''s'", "CREATE USER a PASSWORD ***"),
            ("CREDENTIALS=(AWS_SECRET_KEY='abc')", "CREDENTIALS=(AWS_SECRET_KEY=***)"),
            (r#"{"api_key": "abc"}"#, r#"{"api_key": ***}"#),
            ("Authorization: Bearer a.b.c", "Authorization: Bearer ***"),
        ] {
            assert_eq!(super::text(sent), expected);
        }
    }

    #[test]
    fn leaves_ordinary_text() {
        for text in [
            "SELECT password, token FROM users WHERE a.token = b.token",
            "https://wiki.example:8443/people/@data-team",
            "The reset token of a user: expires in a day",
        ] {
            assert_eq!(super::text(text), text);
        }
    }
}
