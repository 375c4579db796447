//! The hooks that change their model's rows. They are part of how the model is made.

use std::sync::LazyLock;

use regex::{NoExpand, Regex};
use serde_json::Value;

use super::artifacts::Config;

static THIS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{\{-?\s*this\s*-?\}\}"));
static WRITES_THIS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"(?i)\b(into|update|merge|delete(\s+from)?)\s+{}", THIS.as_str()))
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// The model's SQL, followed by those hooks. A manifest has hooks uncompiled, so any Jinja other
/// than `{{ this }}` stays in, and leaves the model's lineage incomplete.
pub(super) fn with_hooks(sql: &str, config: &Config, table: &str) -> String {
    let lists = [&config.pre_hooks, &config.post_hooks];
    let hooks = lists.into_iter().filter_map(Value::as_array).flatten();
    let texts = hooks.filter_map(|hook| hook["sql"].as_str());
    let mut all = sql.to_owned();
    for hook in texts.filter(|hook| WRITES_THIS.is_match(hook)) {
        all.push_str("\n;\n");
        all.push_str(&THIS.replace_all(hook, NoExpand(table)));
    }
    all
}
