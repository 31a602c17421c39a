//! Seeded fuzzing of the decoders and parsers. `DOCKET_FUZZ_ROUNDS` makes it longer.

use docket_contracts::{
    Properties,
    masstransit::{Decoder, MESSAGE_TYPES, Mapping},
    nestjs,
    useroffice::UserOffice,
};
use docket_domain::{DEFAULT_RULES, Id, RULE_READER, calendar::Allowance, jobs::Origin};
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use uuid::Uuid;

use crate::support::*;

const PIECES: [&str; 30] = [
    "\\u0000",
    "\\ud800",
    "\u{FEFF}",
    "\u{A0}",
    "é",
    "\"",
    "[",
    "]",
    "{",
    "}",
    "null",
    "-",
    ".",
    ",",
    ":",
    "~~",
    "0",
    "e400",
    "1e-400",
    "99999999999999999999999999999",
    "9223372036854775807",
    "2147483648",
    "0001-01-01T00:00:00",
    "9999-12-31T23:59:59-23:59",
    "bh",
    "d ",
    "P",
    " ago",
    "\n",
    "\\",
];

fn rounds() -> usize {
    std::env::var("DOCKET_FUZZ_ROUNDS").map_or(20_000, |rounds| rounds.parse().unwrap())
}

fn damaged(original: &[u8], random: &mut StdRng) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..random.random_range(1..4) {
        let from = random.random_range(0..=bytes.len());
        let (until, byte) = (bytes.len().min(from + random.random_range(0..6)), [random.random()]);
        let piece = if random.random_bool(0.85) { PIECES.choose(random).unwrap().as_bytes() } else { &byte };
        bytes.splice(from..until, piece.repeat(*[0, 1, 1, 1, 1, 3, 300].choose(random).unwrap()));
    }
    bytes
}

/// A message of each type, with a plausible value in every field.
pub fn one_of_each_type() -> Vec<Message> {
    let value = |field: &str| match field {
        "status" => json!("Cancelled"),
        "priority" => json!("High"),
        "kind" | "author" => json!(if field == "kind" { "Invoice" } else { "Staff" }),
        "timeZone" | "workflow" | "channel" | "channels" => Value::Null,
        "articleStatus" => json!("Denied"),
        "references" => json!([reference("1")]),
        "eta" => json!(minutes_ago(-60)),
        _ if field.ends_with("At") || field.ends_with("Time") => json!(minutes_ago(5)),
        _ if field.starts_with("is") || field.starts_with("requires") || ["removed", "delivered"].contains(&field) => {
            json!(true)
        }
        _ => json!(1),
    };
    let payload = |fields: &str| {
        fields.split(' ').map(|field| field.trim_end_matches('?')).map(|field| (field, value(field))).collect()
    };
    MESSAGE_TYPES.iter().map(|kind| Message::new(kind.name, payload(kind.fields)).to(EXCEPTIONS_QUEUE)).collect()
}

#[test]
fn no_bytes_make_a_decoder_panic() {
    let captured = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples")).unwrap();
    let mut names: Vec<_> =
        captured.map(|file| file.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned()).collect();
    names.sort();
    let originals: Vec<_> = names.iter().map(|name| Message::sample(name)).chain(one_of_each_type()).collect();
    let (mut random, decoder, queue, mut understood) =
        (StdRng::seed_from_u64(1), Decoder::new(Mapping::default(), Uuid::nil()), Id::fixed("q"), [0; 3]);
    let arrival = nestjs::Arrival {
        queue: &queue,
        origin: Origin::Queue,
        own_id: Uuid::nil(),
        redelivered: false,
        log_id: Uuid::nil(),
    };
    for _ in 0..rounds() {
        let original = originals.choose(&mut random).unwrap();
        let properties = Properties {
            r#type: original.properties.kind().as_ref().map(ToString::to_string),
            timestamp: Some(random.random::<u64>() >> random.random_range(0..64)),
            ..Properties::default()
        };
        let body = damaged(original.envelope.to_string().as_bytes(), &mut random);
        let decoded = [
            decoder.decode("", None, &properties, &body),
            UserOffice::default().decode(Uuid::nil(), &properties, &body),
            nestjs::decode(&arrival, &properties, &body),
        ];
        for (count, decoded) in understood.iter_mut().zip(decoded) {
            match decoded.meaning {
                Ok(_) => *count += 1,
                Err(cause) => assert!(cause.to_string().len() < 2000, "{cause}"),
            }
        }
    }
    assert!(understood.iter().all(|count| *count > 20), "too few got past the first check: {understood:?}");
}

#[test]
fn a_length_of_time_that_is_accepted_reads_back_the_same() {
    let (mut random, mut accepted) = (StdRng::seed_from_u64(2), 0);
    for _ in 0..rounds() {
        let original =
            ["90m", "1h 30m", "2 hours", "9bh", "0.5 business hours", "3d", "PT1H", "1w 2d", "01:30:00", "1ms"]
                .choose(&mut random)
                .unwrap();
        let text = String::from_utf8_lossy(&damaged(original.as_bytes(), &mut random)).into_owned();
        if let Ok(allowance) = text.parse::<Allowance>() {
            accepted += 1;
            assert_eq!(allowance.to_string().parse(), Ok(allowance), "{text}");
        }
    }
    assert!(accepted > 100);
}

#[test]
fn a_damaged_rule_book_is_refused_with_one_of_its_lines() {
    let (mut random, sections) = (StdRng::seed_from_u64(3), DEFAULT_RULES.split("\n\n").collect::<Vec<_>>());
    for _ in 0..rounds() / 20 {
        let text = String::from_utf8_lossy(&damaged(sections.choose(&mut random).unwrap().as_bytes(), &mut random))
            .into_owned();
        if let Err(error) = RULE_READER.parse(&text) {
            assert!((1..=text.split('\n').count()).contains(&error.line), "{error} in {text}");
        }
    }
}
