//! What a takedown, a change of a tag or a transfer of links does to the links of one step.

use shortener_core::{Link, Owner, Owners, TakedownId, TakedownTarget, UserId};
use store::{Job, LinkFilter, Page, PageRequest, Result, Sort, StoreError, Stores, Task};

use crate::LinkEdit;
use crate::moderation::ActiveTakedowns;

/// How many links one step reads.
const LINKS_PER_STEP: u16 = 1_000;

/// Reads the job's next links, and returns its edits to them.
pub(super) async fn next_edits(stores: &Stores, job: &Job) -> Result<Page<LinkEdit>> {
    let page = PageRequest { limit: LINKS_PER_STEP, after: job.cursor };
    match &job.task {
        &Task::Block(id) => block(stores, id, page).await,
        &Task::Lift(id) => lift(stores, id, page).await,
        Task::Retag { owners, old, new } => {
            let filter =
                LinkFilter { owners: *owners, tags: vec![old.clone()], ..LinkFilter::default() };
            let links = stores.links.list(&filter, Sort::Newest, page).await?;
            Ok(edit(links, |link| link.content.tags.replace(old, new.as_ref())))
        }
        &Task::HandOver { from, to } => hand_over(stores, from, to, page).await,
        Task::Bulk { .. } => {
            Err(StoreError::Internal("a bulk change has steps of its own".to_owned()))
        }
        Task::Unknown(name) => Err(StoreError::Unreadable(format!("a job of the kind {name}"))),
    }
}

/// Blocks a page of the links that a takedown covers, unless it has been lifted meanwhile.
async fn block(stores: &Stores, id: TakedownId, page: PageRequest) -> Result<Page<LinkEdit>> {
    let takedown = stores.takedowns.takedown(id).await?;
    let Some(takedown) = takedown.filter(|takedown| takedown.lifted_at.is_none()) else {
        return Ok(Page { items: Vec::new(), next: None });
    };
    Ok(edit(covered_links(stores, &takedown.target, page).await?, |link| link.take_down(id)))
}

/// Frees a page of the links that a takedown has blocked. A link that another takedown covers stays
/// blocked.
async fn lift(stores: &Stores, id: TakedownId, page: PageRequest) -> Result<Page<LinkEdit>> {
    let filter = LinkFilter { takedown: Some(id), ..LinkFilter::default() };
    let links = stores.links.list(&filter, Sort::Newest, page).await?;
    let others = ActiveTakedowns::read(&*stores.takedowns).await?;
    Ok(edit(links, |link| link.lift_takedown(others.pending_for(link))))
}

/// Transfers a page of a deleted user's links to their new owner.
async fn hand_over(
    stores: &Stores,
    from: UserId,
    to: UserId,
    page: PageRequest,
) -> Result<Page<LinkEdit>> {
    // The new owner may have been deleted since. The links then go to whoever got that user's
    // links.
    let new_owner = stores.accounts.successor(to).await?.unwrap_or_else(Owner::admin);
    let links = links_of(stores, from, page).await?;
    // A takedown of the old owner that is still under way would not find a link once it is handed over.
    let takedown = ActiveTakedowns::read(&*stores.takedowns).await?.of_owner(Some(from));
    Ok(edit(links, |link| {
        if let Some(id) = takedown {
            link.take_down_or_reassign(id);
        }
        link.content.owner = Some(new_owner.clone());
    }))
}

/// Makes the change in each link, and keeps those in which it makes a difference.
fn edit(Page { items, next }: Page<Link>, change: impl Fn(&mut Link)) -> Page<LinkEdit> {
    Page { items: items.into_iter().filter_map(|link| LinkEdit::of(link, &change)).collect(), next }
}

/// Reads a page of the links that a takedown covers. The newest come first, as those are the ones
/// that are being shared.
pub(crate) async fn covered_links(
    stores: &Stores,
    target: &TakedownTarget,
    page: PageRequest,
) -> Result<Page<Link>> {
    let mut page = match target {
        TakedownTarget::Host(host) => stores.links.mentioning(host, page).await?,
        TakedownTarget::Owner(owner) => links_of(stores, owner.id, page).await?,
    };
    page.items.retain(|link| target.covers(link));
    Ok(page)
}

async fn links_of(stores: &Stores, owner: UserId, page: PageRequest) -> Result<Page<Link>> {
    let filter = LinkFilter { owners: Owners::Only(owner), ..LinkFilter::default() };
    stores.links.list(&filter, Sort::Newest, page).await
}
