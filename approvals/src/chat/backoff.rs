//! How long to wait before trying again.

use std::time::Duration;

/// Doubles with each failure. The jitter keeps gateways that failed together from returning together.
#[derive(Default)]
pub(super) struct Backoff {
    pub failures: u32,
}

const FIRST: Duration = Duration::from_millis(500);
const LONGEST: Duration = Duration::from_secs(30);

impl Backoff {
    pub fn next_wait(&mut self) -> Duration {
        let ceiling = FIRST.saturating_mul(2u32.saturating_pow(self.failures)).min(LONGEST);
        self.failures = self.failures.saturating_add(1);
        ceiling.mul_f64(rand::random_range(0.5..=1.0))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn waits_double_up_to_a_ceiling_and_differ() {
        let mut backoff = Backoff::default();
        let waits: Vec<_> = (0..100).map(|_| backoff.next_wait()).collect();
        for (wait, ceiling) in waits.iter().zip([500, 1000, 2000, 4000, 8000, 16_000].into_iter().chain([30_000; 94])) {
            assert!((ceiling / 2..=ceiling).contains(&wait.as_millis()), "{wait:?} for {ceiling}");
        }
        assert!(waits.iter().collect::<HashSet<_>>().len() > 50);
    }
}
