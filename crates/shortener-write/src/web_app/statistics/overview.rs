//! The overview page: the clicks on all the links that the viewer sees, or on those of one tag or
//! owner.

use askama::Template;
use manage::Paging;
use serde::Deserialize;

use super::Report;
use crate::Result;
use crate::web_app::Viewer;
use crate::web_app::links::LinkView;
use crate::web_app::links::list::tag_choices;
use crate::web_app::paths::non_blank;

const TOP_LINK_COUNT: i64 = 6;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Filters {
    tag: String,
    owner: String,
}

#[derive(Template)]
#[template(path = "statistics/overview.html")]
struct Page<'a> {
    viewer: &'a Viewer,
    filters: &'a Filters,
    tags: Vec<String>,
    report: &'a Report,
    /// The most clicked links, or `None` if they could not be loaded.
    top_links: Option<Vec<LinkView>>,
}

pub(in crate::web_app) async fn show(viewer: Viewer) -> Result {
    let (actor, filters) = (viewer.actor()?, viewer.query::<Filters>()?);
    let (service, tag, owner) =
        (&viewer.service, non_blank(&filters.tag), non_blank(&filters.owner));
    let most_clicked = manage::Filters {
        tag: tag.clone(),
        owner: owner.clone(),
        sort: Some("clicks".to_owned()),
        ..manage::Filters::default()
    };
    let paging = Paging { limit: Some(TOP_LINK_COUNT), cursor: None };
    let other_parameters = vec![("tag", filters.tag.clone()), ("owner", filters.owner.clone())];
    let (report, top_links, tags) = tokio::join!(
        Report::load(&viewer, other_parameters, async |range| service
            .analytics
            .of_many(&actor, tag.as_deref(), owner.as_deref(), range)
            .await),
        service.links.list(&actor, &most_clicked, &paging),
        service.tags.names(&actor),
    );
    let (report, tags) = (report?, tag_choices(&tags.unwrap_or_default(), &filters.tag));
    let top_links = top_links.ok().map(|mut page| {
        page.items.retain(|link| link.clicks > 0);
        LinkView::all(page.items, &viewer)
    });
    Ok(report.form_error.with_status(viewer.render(&Page {
        viewer: &viewer,
        filters: &filters,
        tags,
        report: &report,
        top_links,
    })))
}
