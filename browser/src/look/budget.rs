//! The token budget of a reply.

/// Leaves room under 4,000 for a heading and a last line.
pub(super) const BUDGET: usize = 3700;

/// A cautious count: a token for every five letters of a word, two digits or one sign, and two for a wide character.
pub(super) fn tokens(text: &str) -> usize {
    text.chars().scan(Counter::default(), |counter, c| Some(counter.cost(c))).sum()
}

/// The start of `text` that fits the budget, and how many characters were left out.
pub fn cut_to_budget(text: &str) -> (&str, usize) {
    let (mut counter, mut spent) = (Counter::default(), 0);
    let over = text.char_indices().find(|(_, c)| {
        spent += counter.cost(*c);
        spent > BUDGET
    });
    let (kept, rest) = text.split_at(over.map_or(text.len(), |(index, _)| index));
    (kept, rest.chars().count())
}

#[derive(Default)]
struct Counter {
    previous: char,
    run: usize,
}

impl Counter {
    fn cost(&mut self, c: char) -> usize {
        let previous = std::mem::replace(&mut self.previous, c);
        let continues = (c.is_ascii_lowercase() && previous.is_ascii_alphabetic())
            || (c.is_ascii_digit() && previous.is_ascii_digit());
        self.run = if continues { self.run + 1 } else { 0 };
        match c {
            ' ' => 0,
            'a'..='z' | 'A'..='Z' => usize::from(self.run.is_multiple_of(5)),
            '0'..='9' => usize::from(self.run.is_multiple_of(2)),
            _ => c.len_utf8().saturating_sub(1).max(1),
        }
    }
}
