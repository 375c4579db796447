//! Credentials that have a fixed form, whatever stands around them.

use std::sync::LazyLock;

use regex::Regex;

use super::Spans;

/// MySQL's clients take the password attached to `-p`.
const MYSQL_CLIENTS: &str = "mysql|mysqldump|mysqladmin|mariadb|mariadb-dump";

/// Each has the credential as its only group.
static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let patterns = [
        // scheme://user:password@host, where the password may itself hold an @ or a slash.
        r#":(?://|\\/\\/)[^\s:/@'"]*:(\d*[^\s\d/'"\\][^\s'"]*|\d+)@"#,
        // Oracle's user/password@host.
        r"(?:jdbc:oracle:\w+:|(?-u:\b)sqlplus\s+(?:-\w+\s+)*)[^\s/@]+/([^\s@]+)@",
        // An HTTP header, also inside JSON or a Python dictionary.
        r"authorization\W{1,8}(?:bearer|basic|token|apikey)\s+([\w.~+/=-]+)",
        // A signed JWT.
        r"(?-u:\b)((?-i:eyJ)[\w-]{8,}\.(?-i:eyJ)[\w-]{8,}\.[\w-]+)",
        // A key in PEM, even one that has been cut short.
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----((?s:.*?))(?:-----END |\z)",
        // Go's user:password@tcp(host).
        r#"[\w.-]:([^\s'"]+?)@(?:tcp|unix)\("#,
        // Python's auth=('user', 'password').
        r#"auth(?:=|=?\w*\()\(?['"][^'"]*['"], ?['"]([^'"]+)['"]"#,
        &after_flag("sqlcmd|bcp", "-P"),
        &after_flag("redis-cli", "-a"),
        &after_flag(r#"(?:docker|podman|az|oc)['", ]+login|mongo|mongosh|mongodump|beeline"#, "-p"),
        // A variable as Kubernetes lists it.
        r#"name\\?['"]?: ?\\?['"]?[\w.-]*(?:password|passwd|secret|token|(?:api|access|secret)_?key)\\?['"]?,?\s*\\?['"]?value\\?['"]?: ?\\?['"]?([^\s'"\\]+)"#,
        r"hooks\.slack\.com/services/([\w/]+)",
        r#"(?-u:\b)curl\s[^\n]*?(?:-u|--user)['", =]+[^\s:'"]*:([^\s'"]+)"#,
        r#"(?-u:\b)sshpass['", ]+-p['", ]*([^\s'"]+)"#,
        &format!(
            r#"(?-u:\b)(?:{MYSQL_CLIENTS})['",]*\s(?:[^\n]*?[\s'"])??(?-i:-p)['"]?([^\s'",\]]+)"#
        ),
        r"<(?:\w+[.:_-])*(?:password|passwd|secret|api_?key)>([^<]+)</",
        r"(?:password|secret|secret\.key)</name>\s*<value>([^<]+)</",
    ];
    let compile = |pattern: &&str| Regex::new(&format!("(?i){pattern}")).expect("a fixed pattern");
    patterns.iter().map(compile).collect()
});

/// The argument after a one-letter flag, which names a credential only for these programs.
fn after_flag(programs: &str, flag: &str) -> String {
    format!(
        r#"(?-u:\b)(?:{programs})['",]*\s(?:[^\n]*?[\s'"])??(?-i:{flag})['", ]+([^\s'",\]-][^\s'",\]]*)"#
    )
}

pub(super) fn spans(text: &str) -> Spans {
    let found = PATTERNS.iter().flat_map(|pattern| pattern.captures_iter(text));
    found.filter_map(|groups| Some(groups.get(1)?.range())).collect()
}

pub(super) fn takes_attached_password(program: &str) -> bool {
    let name = program.rsplit('/').next().unwrap_or_default();
    MYSQL_CLIENTS.split('|').any(|client| client == name)
}
