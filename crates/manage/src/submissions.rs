//! Records which of the web app's forms have been submitted, so that a form which is sent twice
//! acts only once, whichever nodes receive it.

use std::sync::Arc;
use std::time::Duration;

use shortener_core::Digest;
use store::{StoreError, Stores, SubmissionStore};
use tokio::time::{Instant, sleep};
use tracing::instrument;

use crate::background::{PRUNE_INTERVAL, repeat};
use crate::timing::MAX_FORM_TIME;
use crate::{SIGN_IN_DAYS, now};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// How long a repeated form gets the first one's reply again. A reply may show a secret, so this is
/// only about as long as someone takes to copy that.
const REPLAY_PERIOD: Duration = Duration::from_mins(10);

/// What became of an earlier submission of the same form.
#[derive(Debug)]
pub enum EarlierSubmission {
    /// It was carried out recently, and this is its stored reply.
    Reply(Vec<u8>),
    /// It was carried out, too long ago for its reply to be given again.
    Done,
    /// It is still being handled, or its node died meanwhile.
    Unknown,
}

/// The use cases that detect a repeated form. A form is identified by a hash of all that it sent.
#[derive(Debug, Clone)]
pub struct Submissions(Arc<dyn SubmissionStore>);

impl Submissions {
    pub(crate) fn new(stores: &Stores) -> Self {
        Self(stores.submissions.clone())
    }

    /// Returns the outcome of an earlier submission of the same form, and waits for it if that is
    /// still being handled.
    ///
    /// If there is none, this one is recorded, but only if `may_act` is set: anonymous callers must
    /// not be able to fill the table.
    #[instrument(skip_all)]
    pub async fn begin(
        &self,
        form: Digest,
        may_act: bool,
    ) -> Result<Option<EarlierSubmission>, StoreError> {
        let deadline = Instant::now() + MAX_FORM_TIME;
        while Instant::now() < deadline {
            match self.0.submission(form).await? {
                None if !may_act || self.0.begin_submission(form, now()).await? => return Ok(None),
                Some(earlier) => match earlier.reply {
                    Some(reply) if earlier.created_at + REPLAY_PERIOD > now() => {
                        return Ok(Some(EarlierSubmission::Reply(reply)));
                    }
                    Some(_) => return Ok(Some(EarlierSubmission::Done)),
                    None if earlier.created_at + MAX_FORM_TIME < now() => break,
                    None => sleep(POLL_INTERVAL).await,
                },
                None => {}
            }
        }
        Ok(Some(EarlierSubmission::Unknown))
    }

    /// Stores the reply to a form that acted. `None` means that the form was refused, so its record
    /// is deleted and it may be sent again.
    #[instrument(skip_all)]
    pub async fn finish(&self, form: Digest, reply: Option<Vec<u8>>) -> Result<(), StoreError> {
        match reply {
            Some(reply) => self.0.finish_submission(form, reply).await,
            None => self.0.forget_submission(form).await,
        }
    }

    /// Starts the task that deletes the submissions which no sign-in can repeat any more.
    pub(crate) fn start_pruning(&self) {
        repeat("prune_form_submissions", PRUNE_INTERVAL, self.0.clone(), async |store| {
            let lifetime = Duration::from_hours(24) * SIGN_IN_DAYS.into();
            Ok(store.prune_submissions(now() - lifetime).await? > 0)
        });
    }
}
