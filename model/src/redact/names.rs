//! Which keys, flags and options name a credential.

/// A name counts by its ending, so `db_password` does and `password_policy` does not.
const CERTAIN_ENDINGS: &[&str] = &[
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "apikey",
    "accesskey",
    "accesskeyid",
    "secretkey",
    "secretkeybase",
    "privatekey",
    "masterkey",
    "symmetrickey",
    "encryptionkey",
    "clientsecret",
    "apisecret",
    "accesstoken",
    "apitoken",
    "authtoken",
    "bearertoken",
    "refreshtoken",
    "sastoken",
    "sessiontoken",
    "basicauthuserinfo",
];
/// These are ordinary names of columns too.
const POSSIBLE_ENDINGS: &[&str] =
    &["token", "secret", "credential", "credentials", "signature", "accountkey"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Secrecy {
    /// It names a credential wherever it stands.
    Certain,
    /// It names one as a setting, but not as a column or in a sentence.
    Possible,
}

impl Secrecy {
    pub fn of(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let letters = name.replace(|mark: char| !mark.is_alphanumeric(), "");
        let ends_in = |endings: &[&str]| endings.iter().any(|ending| letters.ends_with(ending));
        // These are too short to be told from the end of another word, as in `bypass`.
        let last_word = name.rsplit(['_', '-', '.']).next().unwrap_or_default();
        // Hadoop's setting for Azure ends in the account's host.
        let is_azure_key = name.contains("fs.azure.account.key.");
        if ends_in(CERTAIN_ENDINGS) || last_word == "pwd" || is_azure_key {
            return Some(Self::Certain);
        }
        let is_pass = last_word == "pass" && name != "pass";
        (ends_in(POSSIBLE_ENDINGS) || is_pass || last_word == "sig").then_some(Self::Possible)
    }
}

/// Whether the key of a setting names a credential.
pub(super) fn is_secret(key: &str) -> bool {
    Secrecy::of(key).is_some() || key.eq_ignore_ascii_case("authorization")
}

/// Whether the argument after this one is a credential. `--no-password` takes none.
pub(super) fn is_secret_flag(argument: &str) -> bool {
    let name = argument.trim_start_matches('-');
    let is_switch = ["no-", "ask-", "skip-", "prompt-"].iter().any(|start| name.starts_with(start));
    argument.starts_with('-') && !argument.contains(['=', ' ']) && !is_switch && is_secret(argument)
}
