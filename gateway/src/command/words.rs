//! One line to words and back: shell quoting and nothing else. Libraries for this all read `#` as a comment.

pub fn split(line: &str) -> Result<Vec<String>, String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut chars = line.chars().peekable();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (None, ' ' | '\t' | '\r' | '\n') => words.extend(word.take()),
            (None, '\'' | '"') => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            (Some(open), _) if open == c => quote = None,
            (None, '\\') => word.get_or_insert_default().push(chars.next().unwrap_or(c)),
            (Some('"'), '\\') => {
                word.get_or_insert_default().push(chars.next_if(|next| matches!(next, '"' | '\\')).unwrap_or(c))
            }
            _ => word.get_or_insert_default().push(c),
        }
    }
    match quote {
        Some(open) => Err(format!("a {open} is never closed; close it, or put \\ before it")),
        None => Ok(words.into_iter().chain(word).collect()),
    }
}

pub fn join<T: AsRef<str>>(words: impl IntoIterator<Item = T>) -> String {
    let quote = |word: &str| {
        let is_plain = !word.is_empty() && !word.contains([' ', '\t', '\r', '\n', '\'', '"', '\\']);
        if is_plain { word.to_owned() } else { format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\"")) }
    };
    words.into_iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn only_quotes_and_backslashes_are_special() {
        let words = split(r#"fill #a;b 'it'\''s $HOME' "x\"\n" '' a|b"#).unwrap();
        assert_eq!(words, ["fill", "#a;b", "it's $HOME", r#"x"\n"#, "", "a|b"]);
        assert!(split("fill @e1 it's").unwrap_err().contains("never closed"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn joined_words_split_back(words in prop::collection::vec("[ -~\n漢]{0,8}", 0..5)) {
            prop_assert_eq!(split(&join(&words)).unwrap(), words);
        }
    }
}
