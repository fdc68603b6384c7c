//! What is never a model's input: by the name of its field, and by its look.

use bip39::{Language, Mnemonic};
use swytchcode_json::Json;

use crate::looks_secret;
use crate::text::words;

const SHORTEST_PHRASE: usize = 12;
const PHRASE_LENGTHS: [usize; 5] = [SHORTEST_PHRASE, 15, 18, 21, 24];
const WORD_LENGTHS: std::ops::RangeInclusive<usize> = 3..=8;
/// "Seed" and "phrase" are in the word list too, so a phrase may have this many more of its words on either side.
/// Trying every place in a longer run would take one list of fruit in sixteen for a phrase.
const PHRASE_MARGIN: usize = 3;

/// Whether a field of this name holds a private key, a seed phrase, a cookie or a session token.
pub(crate) fn is_secret_field(name: &str) -> bool {
    const FORMS: [&str; 10] = ["pem", "hex", "base64", "b64", "base58", "wif", "data", "value", "words", "header"];
    const KINDS: [&str; 16] = [
        "privatekey",
        "privkey",
        "secretkey",
        "signingkey",
        "xprv",
        "seedphrase",
        "mnemonic",
        "mnemonicphrase",
        "recoveryphrase",
        "secretphrase",
        "backupphrase",
        "walletseed",
        "cookie",
        "sessiontoken",
        "sessionkey",
        "sessionsecret",
    ];
    let mut words = words(name);
    let is_seed_words = words.concat().ends_with("seedwords");
    words.pop_if(|last| FORMS.contains(&last.as_str()));
    let joined = words.concat();
    is_seed_words || KINDS.iter().any(|kind| joined.trim_end_matches('s').ends_with(kind))
}

/// Stricter, for the user's own tools, whose code can hold any key itself. A bare `token` may well be a currency.
pub(crate) fn is_secret_parameter(name: &str) -> bool {
    const ACCESS: [&str; 7] = ["access", "auth", "oauth", "refresh", "bearer", "api", "bot"];
    const LOGINS: [&str; 5] = ["passphrase", "pwd", "jwt", "credential", "credentials"];
    let joined = words(name).concat();
    let opens_access = |kind: &str| ACCESS.iter().any(|word| kind.ends_with(word));
    is_secret_field(name)
        || LOGINS.iter().any(|kind| joined.ends_with(kind))
        || joined.strip_suffix("token").map_or_else(|| looks_secret(name), opens_access)
}

/// Whether `value` starts as the value of an `Authorization` header does, with a scheme and a space.
pub fn has_scheme(value: &str) -> bool {
    value.split_once(' ').is_some_and(|(word, _)| ["bearer", "basic", "token"].contains(&&*word.to_lowercase()))
}

/// Adds every string and key in `value` to `texts`.
pub(crate) fn gather_texts<'a>(value: &'a Json, texts: &mut Vec<&'a str>) {
    match value {
        Json::Text(text) => texts.push(text),
        Json::List(items) => items.iter().for_each(|item| gather_texts(item, texts)),
        Json::Object(members) => members.iter().for_each(|(key, member)| {
            texts.push(key);
            gather_texts(member, texts);
        }),
        _ => {}
    }
}

/// What kind of secret `texts` hold, where its look tells. They are in order, as a phrase may be a list of words.
pub(crate) fn kind_among(texts: &[&str]) -> Option<&'static str> {
    let mut lists =
        texts.split(|text| !WORD_LENGTHS.contains(&text.len())).filter(|words| words.len() >= SHORTEST_PHRASE);
    texts.iter().find_map(|text| kind_in(text)).or_else(|| lists.find_map(|words| kind_in(&words.join(" "))))
}

fn kind_in(text: &str) -> Option<&'static str> {
    if holds_private_key(text) {
        Some("a private key")
    } else if quotes_seed_phrase(text) || (text.contains("\\n") && quotes_seed_phrase(&text.replace("\\n", "\n"))) {
        Some("a seed phrase")
    } else {
        None
    }
}

/// Prose may name the first line of a key, so something that looks like its content has to follow.
fn holds_private_key(text: &str) -> bool {
    let is_base64 = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '+' | '/' | '=');
    text.split("-----BEGIN ").skip(1).filter_map(|block| block.split_once("-----")).any(|(label, rest)| {
        let (content, is_closed) = rest.split_once("-----END ").map_or((rest, false), |(content, _)| (content, true));
        let mut runs = content.split(|letter| !is_base64(letter)).filter(|run| !run.is_empty());
        let is_all_of_it = is_closed && !content.trim().contains(' ') && runs.clone().next().is_some();
        label.contains("PRIVATE KEY") && (is_all_of_it || runs.by_ref().take(24).any(|run| run.len() >= 48))
    })
}

/// The words around a phrase may be in the list too, so what a line or punctuation sets off is also tried alone.
fn quotes_seed_phrase(text: &str) -> bool {
    let marks = ['\n', ':', '.', ';', '!', '?', '"', '\'', '`', '(', ')'];
    stretches(text).into_iter().any(|text| holds_seed_phrase(text) || text.split(marks).any(holds_seed_phrase))
}

/// Where enough words in a row have the lengths of listed ones. That is little of any prose, and needs no word list.
fn stretches(text: &str) -> Vec<&str> {
    let (mut found, mut start, mut at, mut words) = (Vec::new(), 0, 0, 0);
    for piece in text.split_inclusive(is_between_words) {
        match piece.trim_end_matches(is_between_words).len() {
            0 => {}
            length if WORD_LENGTHS.contains(&length) => words += 1,
            _ => {
                found.extend(text.get(start..at).filter(|_| words >= SHORTEST_PHRASE));
                (start, words) = (at + piece.len(), 0);
            }
        }
        at += piece.len();
    }
    found.extend(text.get(start..).filter(|_| words >= SHORTEST_PHRASE));
    found
}

fn is_between_words(letter: char) -> bool {
    !letter.is_alphabetic()
}

fn holds_seed_phrase(text: &str) -> bool {
    let listed = Language::English.word_list();
    let find = |word: &str| {
        let lower = word.bytes().map(|letter| letter.to_ascii_lowercase());
        let index =
            WORD_LENGTHS.contains(&word.len()).then(|| listed.binary_search_by(|own| own.bytes().cmp(lower.clone())));
        listed.get(index?.ok()?).copied()
    };
    let mut run = Vec::new();
    // Numbers and punctuation only part the words, as in "1. abandon, 2. ability".
    for word in text.split(is_between_words).filter(|word| !word.is_empty()) {
        match find(word) {
            Some(word) => run.push(word),
            None if is_phrase(&run) => return true,
            None => run.clear(),
        }
    }
    is_phrase(&run)
}

fn is_phrase(run: &[&str]) -> bool {
    let places =
        PHRASE_LENGTHS.into_iter().flat_map(|length| (0..=PHRASE_MARGIN).map(move |start| start..start + length));
    places
        .filter(|place| run.len() <= place.end + PHRASE_MARGIN)
        .filter_map(|place| run.get(place))
        .any(|words| Mnemonic::parse_in_normalized(Language::English, &words.join(" ")).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_judged_by_how_they_end() {
        for name in [
            "private_key",
            "walletPrivateKeyHex",
            "seed-phrase",
            "seedWords",
            "mnemonic",
            "Cookie",
            "cookies",
            "X-Session-Token",
        ] {
            assert!(is_secret_field(name) && is_secret_parameter(name), "{name}");
        }
        for name in
            ["private_key_id", "public_key", "seed", "cookie_policy", "session_id", "token", "page_token", "private"]
        {
            assert!(!is_secret_field(name) && !is_secret_parameter(name), "{name}");
        }
        for name in ["apiKey", "password", "client_secret", "accessToken", "passphrase", "userJwt"] {
            assert!(!is_secret_field(name) && is_secret_parameter(name), "{name}");
        }
    }

    #[test]
    fn a_phrase_of_any_length_is_found_however_it_is_written() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in PHRASE_LENGTHS.repeat(20) {
            let entropy: Vec<u8> = (0..length * 4 / 3).map(|_| random.u8(..)).collect();
            let phrase = Mnemonic::from_entropy(&entropy).unwrap().to_string();
            let numbered: String = phrase.split(' ').zip(1..).map(|(word, n)| format!("{n}. {word}\n")).collect();
            for text in [
                format!("My seed phrase: {phrase}. Keep it!"),
                format!("Please keep this secret phrase very safe: {phrase}. Never share this with other people"),
                phrase.replace(' ', "\\n"),
                phrase.to_uppercase(),
                numbered,
                [&*phrase; 3].join("\n"),
            ] {
                assert_eq!(kind_in(&text), Some("a seed phrase"), "{text}");
            }
            let listed: Vec<&str> = ["body", "words"].into_iter().chain(phrase.split(' ')).collect();
            assert_eq!(kind_among(&listed), Some("a seed phrase"), "{phrase}");
        }
    }

    #[test]
    fn keys_are_told_from_talk_of_keys() {
        let content = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";
        for text in [
            "-----BEGIN PRIVATE KEY-----\nMC4C\n-----END PRIVATE KEY-----".to_owned(),
            format!("Here: -----BEGIN OPENSSH PRIVATE KEY----- {content} {content}"),
            format!("-----BEGIN RSA PRIVATE KEY-----\\nProc-Type: 4,ENCRYPTED\\n\\n{content}"),
        ] {
            assert_eq!(kind_in(&text), Some("a private key"), "{text}");
        }
        for text in [
            "A key starts with -----BEGIN PRIVATE KEY----- and ends with -----END PRIVATE KEY-----.".to_owned(),
            format!("-----BEGIN CERTIFICATE-----\n{content}\n-----END CERTIFICATE-----"),
            "Fixed in 3209aca5e43e9e712d009ba7ccc838cebc3aa001, please review before the release today.".to_owned(),
            "abandon ".repeat(12),
            include_str!("../../../docs/architecture.md").to_owned(),
        ] {
            assert_eq!(kind_in(&text), None, "{text}");
        }
    }
}
