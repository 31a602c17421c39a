//! Makes the samples that a dictionary is trained on. A dictionary is cut from its samples and outlives any one
//! message, so a sample keeps only a message's layout, and those names of fields, types and senders that many share.

use std::collections::{HashMap, HashSet};

use uuid::Uuid;

/// A rarer name may be someone's, such as a key of a map.
const LEAST_SAMPLES: usize = 10;
/// Values that begin so name a message type, an endpoint or a media type.
const KEPT_STARTS: [&[u8]; 4] = [b"urn:message:", b"rabbitmq://", b"rabbitmqs://", b"application/"];
/// Of MassTransit's `host`, which describes the sending program. Its machine may be named after someone.
const KEPT_FIELDS: [&[u8]; 6] = [
    b"processName",
    b"assembly",
    b"assemblyVersion",
    b"frameworkVersion",
    b"massTransitVersion",
    b"operatingSystemVersion",
];

/// Frames' texts with random letters and digits for those of their values, so that they still compress like the real thing.
pub(super) fn masked(samples: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let mut having = HashMap::<&[u8], HashSet<usize>>::new();
    for (place, sample) in samples.iter().enumerate() {
        masked_except(sample, |name| having.entry(name).or_default().insert(place));
    }
    let is_common = |name: &[u8]| having.get(name).is_some_and(|samples| samples.len() >= LEAST_SAMPLES);
    samples.iter().map(|sample| masked_except(sample, is_common)).collect()
}

/// `keeps` is asked about each text that looks like a name.
fn masked_except<'j>(json: &'j [u8], mut keeps: impl FnMut(&'j [u8]) -> bool) -> Vec<u8> {
    let (mut sample, mut rest, mut field) = (Vec::with_capacity(json.len()), json, &[][..]);
    let (mut is_in_host, mut is_routing) = (false, true);
    loop {
        let (between, after) = rest.split_at(rest.iter().position(|byte| *byte == b'"').unwrap_or(rest.len()));
        for word in between.chunk_by(|one, next| one.is_ascii_alphabetic() == next.is_ascii_alphabetic()) {
            sample.extend(word.iter().map(|byte| if word == b"null" { *byte } else { mask(*byte) }));
        }
        is_in_host = (is_in_host || field == b"host") && !between.contains(&b'}');
        // The frame begins with the queue and the exchange, which are configured names.
        is_routing &= field != b"routingKey";
        let Some(after) = after.strip_prefix(b"\"") else { return sample };
        let (text, after) = after.split_at(string_length(after));
        rest = after.get(1..).unwrap_or_default();
        let is_field = rest.trim_ascii_start().starts_with(b":");
        let is_name = match is_field {
            true => text.iter().all(|byte| byte.is_ascii_alphabetic() || b"_-$".contains(byte)),
            false => {
                is_routing
                    || (is_in_host && KEPT_FIELDS.contains(&field))
                    // Not with a login or a file's name.
                    || (KEPT_STARTS.iter().any(|start| text.starts_with(start))
                        && !text.iter().any(|byte| b"@;".contains(byte)))
            }
        };
        field = if is_field { text } else { &[] };
        sample.push(b'"');
        match Uuid::try_parse_ascii(text) {
            _ if is_name && keeps(text) => sample.extend(text),
            Ok(_) => sample.extend(Uuid::new_v4().to_string().bytes()),
            Err(_) => sample.extend(text.iter().copied().map(mask)),
        }
        sample.push(b'"');
    }
}

/// Up to the quote that ends it.
fn string_length(text: &[u8]) -> usize {
    let mut is_escaped = false;
    let ends = |byte: &u8| {
        let was_escaped = std::mem::replace(&mut is_escaped, false);
        is_escaped = !was_escaped && *byte == b'\\';
        !was_escaped && *byte == b'"'
    };
    text.iter().position(ends).unwrap_or(text.len())
}

fn mask(byte: u8) -> u8 {
    match byte {
        b'0'..=b'9' => rand::random_range(b'0'..=b'9'),
        b'a'..=b'z' | b'A'..=b'Z' | 0x80.. => rand::random_range(b'a'..=b'z'),
        punctuation => punctuation,
    }
}
