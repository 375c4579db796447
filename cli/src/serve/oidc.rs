//! The flags of single sign-on.

use cadastre_auth::{ClaimMapping, Provider, RoleGrant};

use crate::Usage;

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Single sign-on")]
pub struct Oidc {
    /// Take the tokens of this OpenID provider
    #[arg(long, env = "CADASTRE_OIDC_ISSUER", value_name = "URL")]
    pub oidc_issuer: Option<String>,
    /// The audience that they must be for [default: cadastre]
    #[arg(long, env = "CADASTRE_OIDC_AUDIENCE", value_name = "AUDIENCE")]
    pub oidc_audience: Option<String>,
    /// The claim that names the caller, like email [default: sub]
    #[arg(long, env = "CADASTRE_OIDC_NAME_CLAIM", value_name = "CLAIM")]
    pub oidc_name_claim: Option<String>,
    /// The claim with the caller's roles, like realm_access.roles [default: roles]
    #[arg(long, env = "CADASTRE_OIDC_ROLES_CLAIM", value_name = "CLAIM")]
    pub oidc_roles_claim: Option<String>,
    /// The claim with the caller's groups [default: groups]
    #[arg(long, env = "CADASTRE_OIDC_GROUPS_CLAIM", value_name = "CLAIM")]
    pub oidc_groups_claim: Option<String>,
    /// Give ROLE to whoever has VALUE as a role or a group; * is everyone (repeatable) [default: the roles claim holds Cadastre's roles]
    #[arg(long, env = "CADASTRE_OIDC_ROLE", value_name = "VALUE=ROLE", value_delimiter = ';')]
    pub oidc_role: Vec<RoleGrant>,
}

impl Oidc {
    pub fn provider(self, file: Self) -> Result<Option<Provider>, Usage> {
        let Some(issuer) = self.oidc_issuer.or(file.oidc_issuer) else { return Ok(None) };
        let mapping = ClaimMapping {
            name: self.oidc_name_claim.or(file.oidc_name_claim).unwrap_or_else(|| "sub".into()),
            roles: self
                .oidc_roles_claim
                .or(file.oidc_roles_claim)
                .unwrap_or_else(|| "roles".into()),
            groups: self
                .oidc_groups_claim
                .or(file.oidc_groups_claim)
                .unwrap_or_else(|| "groups".into()),
            grants: if self.oidc_role.is_empty() { file.oidc_role } else { self.oidc_role },
        };
        let audience =
            self.oidc_audience.or(file.oidc_audience).unwrap_or_else(|| "cadastre".into());
        let provider =
            Provider::new(&issuer, audience, mapping, cadastre_registry_client::http_client);
        provider.map(Some).map_err(|error| Usage(format!("--oidc-issuer: {error}")))
    }
}
