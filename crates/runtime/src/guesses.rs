//! Slows down the guessing of passwords, without letting guessers lock out the people who know
//! them.
//!
//! A *target* is the link or account that has the password. Each network has a small *reserve* of
//! guesses at each target, which it can still use when others have exhausted the target's limit.

use std::hash::Hash;
use std::time::Duration;

use crate::{Client, Limited, RateLimit, Sender};

/// How many wrong guesses an hour one network may make at a target that is over its limit.
const RESERVED_GUESSES_PER_HOUR: u32 = 3;

/// Limits wrong guesses for each client and for each target `T`. Once a target is over its limit,
/// only networks that have some of their reserve left may try.
#[derive(Debug)]
pub struct GuessLimit<T> {
    /// Wrong guesses by each client. An uncertain address may be a proxy that stands for everyone,
    /// so it is counted separately for each target.
    clients: RateLimit<(Client, Option<T>)>,
    /// Wrong guesses at each target, by anyone.
    targets: RateLimit<T>,
    /// The reserve of each network at each target.
    reserves: RateLimit<(Client, T)>,
    /// Reserved guesses at each target from uncertain addresses. They need a shared bound, because
    /// a guesser can make up any number of such addresses.
    uncertain: RateLimit<T>,
}

/// A guess that has been counted as wrong. Call [`Guess::refund`] if it turns out to be right.
#[derive(Debug)]
pub struct Guess<'a, T> {
    limit: &'a GuessLimit<T>,
    sender: Sender,
    target: T,
    used_reserve: bool,
    /// The per-target limit (`targets` or `uncertain`) that counted this guess, if either did.
    counted_in: Option<&'a RateLimit<T>>,
}

impl<T: Hash + Eq + Copy> GuessLimit<T> {
    /// Both rates are in wrong guesses a minute. Zero means no limit.
    pub fn new(client_rate: u32, target_rate: u32) -> Self {
        Self {
            clients: RateLimit::per_minute(client_rate),
            targets: RateLimit::per_minute(target_rate),
            reserves: RateLimit::per(Duration::from_hours(1), RESERVED_GUESSES_PER_HOUR),
            uncertain: RateLimit::per_minute(target_rate),
        }
    }

    /// Counts a guess, or refuses it. Call this before checking the password, so that concurrent
    /// guesses cannot exceed the limit.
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
    /// Removes the guess from every count, because it was right or was never checked.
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
