//! SQL text into statements, within bounds; and the table names in text that will not parse.

use cadastre_model::Invalid;
use sqlparser::{
    ast::Statement,
    dialect::{Dialect, GenericDialect, dialect_from_str},
    keywords::Keyword,
    parser::Parser,
    tokenizer::{Token, TokenWithSpan, Tokenizer},
};

use super::Sql;

const MAX_BYTES: usize = 1024 * 1024;
/// The parser bounds nesting but not a chain such as `1+1+...`, whose tree is dropped recursively.
const MAX_TOKENS: usize = 20_000;

pub(super) fn statements(sql: &Sql) -> Result<Vec<Statement>, Invalid> {
    let parse = |dialect: &dyn Dialect| {
        let tokens = tokens(sql.text, dialect)?;
        if tokens.iter().filter(|located| is_significant(&located.token)).count() > MAX_TOKENS {
            return Err(Invalid(format!("it has over {MAX_TOKENS} tokens")));
        }
        let parsed =
            Parser::new(dialect).with_tokens_with_locations(simplified(tokens)).parse_statements();
        parsed.map_err(|error| Invalid(format!("{:.300}", error.to_string())))
    };
    parse(&*dialect(sql)).or_else(|error| parse(&GenericDialect).map_err(|_| error))
}

/// Without two things that are common, mean nothing for lineage, and do not parse: Python's
/// placeholders, and Redshift's `WITH NO SCHEMA BINDING`.
fn simplified(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let (mut kept, mut rest) = (Vec::new(), tokens.as_slice());
    while let [first, ..] = rest {
        let start: Vec<String> = match &first.token {
            Token::Mod => rest.iter().take(5).map(|one| one.token.to_string()).collect(),
            Token::Word(word) if word.keyword == Keyword::WITH => {
                rest.iter().take(7).map(|one| one.token.to_string().to_uppercase()).collect()
            }
            _ => Vec::new(),
        };
        let placeholder = Some(TokenWithSpan::new(Token::Placeholder("?".into()), first.span));
        let (length, instead) = match start.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["%", "s", ..] => (2, placeholder),
            ["%", "(", _, ")", "s"] => (5, placeholder),
            ["WITH", _, "NO", _, "SCHEMA", _, "BINDING"] => (7, None),
            _ => (1, Some(first.clone())),
        };
        kept.extend(instead);
        rest = &rest[length..];
    }
    kept
}

/// The dotted names that stand where a table's could: after `FROM` or `JOIN`, or in their lists.
pub(super) fn table_names(sql: &Sql) -> Vec<Vec<String>> {
    let (mut names, mut expected) = (Vec::new(), false);
    // For each bracket that is open, whether a FROM clause is.
    let mut in_from = vec![false];
    let tokens = tokens(sql.text, &*dialect(sql)).unwrap_or_default();
    let mut tokens =
        tokens.into_iter().map(|located| located.token).filter(is_significant).peekable();
    while let Some(token) = tokens.next() {
        let listing = in_from.last_mut().expect("the outermost level stays");
        match token {
            Token::Word(word) if matches!(word.keyword, Keyword::FROM | Keyword::JOIN) => {
                (*listing, expected) = (true, true);
            }
            Token::Word(word) if ENDS_FROM.contains(&word.keyword) => {
                (*listing, expected) = (false, false);
            }
            Token::Word(word) if expected => {
                let mut name = vec![word.value];
                while tokens.next_if_eq(&Token::Period).is_some()
                    && let Some(Token::Word(part)) = tokens.next()
                {
                    name.push(part.value);
                }
                names.push(name);
                expected = false;
            }
            Token::Comma => expected = *listing,
            Token::LParen => in_from.push(expected),
            Token::RParen if in_from.len() > 1 => drop(in_from.pop()),
            _ => expected = false,
        }
    }
    names
}

const ENDS_FROM: [Keyword; 5] =
    [Keyword::SELECT, Keyword::WHERE, Keyword::GROUP, Keyword::ORDER, Keyword::WITH];

fn dialect(sql: &Sql) -> Box<dyn Dialect> {
    let name = if sql.dialect == "mariadb" { "mysql" } else { sql.dialect };
    dialect_from_str(name).unwrap_or_else(|| Box::new(GenericDialect))
}

fn tokens(text: &str, dialect: &dyn Dialect) -> Result<Vec<TokenWithSpan>, Invalid> {
    if text.len() > MAX_BYTES {
        return Err(Invalid(format!("it is over {MAX_BYTES} bytes long")));
    }
    let tokens = Tokenizer::new(dialect, text).tokenize_with_location();
    tokens.map_err(|error| Invalid(format!("{:.300}", error.to_string())))
}

fn is_significant(token: &Token) -> bool {
    !matches!(token, Token::Whitespace(_))
}
