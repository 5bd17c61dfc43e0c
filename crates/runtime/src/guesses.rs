//! Slows the guessing of passwords, without letting guessers lock out those who know them.

use std::hash::Hash;
use std::time::Duration;

use crate::{Client, Limited, RateLimit, Sender};

/// How many wrong guesses an hour a network may make at a password that is over its own limit.
const RESERVED_GUESSES: u32 = 3;

/// Limits wrong guesses for each client, and for each target: the link or account that has the
/// password. Past a target's limit, only those who have hardly guessed wrong at it may try.
#[derive(Debug)]
pub struct GuessLimit<T> {
    /// A client that is not certain may stand for everyone, so it is counted for each target apart.
    clients: RateLimit<(Client, Option<T>)>,
    targets: RateLimit<T>,
    reserves: RateLimit<(Client, T)>,
    /// Bounds the reserved guesses of clients that are not certain, of which a guesser can make up any number.
    uncertain: RateLimit<T>,
}

/// A guess that has been counted. Dropping it leaves it counted, as a wrong one.
#[derive(Debug)]
pub struct Guess<'a, T> {
    limit: &'a GuessLimit<T>,
    sender: Sender,
    target: T,
    used_reserve: bool,
    /// The limit of the target that took it, if one did.
    counted_in: Option<&'a RateLimit<T>>,
}

impl<T: Hash + Eq + Copy> GuessLimit<T> {
    /// Takes wrong guesses a minute. Zero means no limit.
    pub fn new(for_a_client: u32, for_a_target: u32) -> Self {
        Self {
            clients: RateLimit::per_minute(for_a_client),
            targets: RateLimit::per_minute(for_a_target),
            reserves: RateLimit::per(Duration::from_hours(1), RESERVED_GUESSES),
            uncertain: RateLimit::per_minute(for_a_target),
        }
    }

    /// Counts a guess before it is checked, so that many at once cannot pass the limit.
    pub fn admit(&self, sender: Sender, target: T) -> Result<Guess<'_, T>, Limited> {
        self.clients.spend(&client_key(sender, target))?;
        let used_reserve = self.reserves.spend(&(sender.client.network(), target)).is_ok();
        let counted_in = match self.targets.spend(&target) {
            Ok(()) => Ok(Some(&self.targets)),
            Err(limited) if !used_reserve => Err(limited),
            Err(_) if sender.is_certain => Ok(None),
            Err(_) => self.uncertain.spend(&target).map(|()| Some(&self.uncertain)),
        };
        let guess = Guess { limit: self, sender, target, used_reserve, counted_in: None };
        match counted_in {
            Ok(counted_in) => Ok(Guess { counted_in, ..guess }),
            Err(limited) => {
                guess.refund();
                Err(limited)
            }
        }
    }
}

impl<T: Hash + Eq + Copy> Guess<'_, T> {
    /// Takes the guess off every count, because it was right.
    pub fn refund(self) {
        let Self { limit, sender, target, used_reserve, counted_in } = self;
        limit.clients.refund(&client_key(sender, target));
        if used_reserve {
            limit.reserves.refund(&(sender.client.network(), target));
        }
        if let Some(count) = counted_in {
            count.refund(&target);
        }
    }
}

fn client_key<T>(sender: Sender, target: T) -> (Client, Option<T>) {
    (sender.client, (!sender.is_certain).then_some(target))
}

#[cfg(test)]
mod tests {
    use std::net::IpAddr;

    use super::*;

    fn sender(address: &str, is_certain: bool) -> Sender {
        Sender { client: address.parse::<IpAddr>().unwrap().into(), is_certain }
    }

    fn admitted(limit: &GuessLimit<()>, senders: impl Iterator<Item = Sender>) -> usize {
        senders.filter(|&sender| limit.admit(sender, ()).is_ok()).count()
    }

    #[tokio::test(start_paused = true)]
    async fn a_whole_network_of_guessers_is_held_to_the_limit_and_keeps_nobody_else_out() {
        let limit = GuessLimit::new(10, 60);
        let guessers = (0..1_000).map(|number| sender(&format!("2001:db8:0:{number:x}::1"), true));

        assert_eq!(admitted(&limit, guessers), 60);
        for _ in 0..100 {
            limit.admit(sender("192.0.2.1", true), ()).unwrap().refund();
        }
        assert_eq!(admitted(&limit, [sender("192.0.2.1", true); 10].into_iter()), 3);
    }

    #[tokio::test(start_paused = true)]
    async fn made_up_addresses_gain_a_bounded_number_of_guesses() {
        let guessers = (0..=255).map(|number| sender(&format!("192.0.2.{number}"), false));

        assert_eq!(admitted(&GuessLimit::new(10, 60), guessers), 120);
    }
}
