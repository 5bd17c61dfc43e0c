//! Which links to list or export, and in what order: the same in a query and on the command line.

use manage::{ListRequest, Paging};

#[derive(Debug, serde::Deserialize, utoipa::IntoParams, clap::Args)]
#[into_params(parameter_in = Query)]
pub struct Filters {
    /// Only links with this in their code, destination or title, in any letter case.
    #[arg(short, long, value_name = "TEXT")]
    q: Option<String>,
    /// Only those with just this destination.
    #[arg(long)]
    url: Option<String>,
    /// Only those with this reference.
    #[arg(long)]
    external_id: Option<String>,
    /// Only those with this tag.
    #[arg(long)]
    tag: Option<String>,
    /// Only those on this domain.
    #[arg(long)]
    domain: Option<String>,
    /// Only those that are `active`, `scheduled`, `expired`, `used_up`, `disabled` or `blocked`.
    #[arg(long)]
    status: Option<String>,
    /// Only this user's. A member can name no other.
    #[arg(long, value_name = "USER")]
    owner: Option<String>,
    /// `newest`, as a list is by default, `oldest`, as an export is, or `clicks`.
    #[arg(long)]
    sort: Option<String>,
    /// Only those that have had a click counted since this RFC 3339 time, in that order.
    #[arg(long, value_name = "TIME")]
    clicked_since: Option<String>,
}

impl From<Filters> for ListRequest {
    fn from(filters: Filters) -> Self {
        Self {
            paging: Paging::default(),
            search: filters.q,
            url: filters.url,
            external_id: filters.external_id,
            tag: filters.tag,
            domain: filters.domain,
            status: filters.status,
            owner: filters.owner,
            sort: filters.sort,
            clicked_since: filters.clicked_since,
        }
    }
}
