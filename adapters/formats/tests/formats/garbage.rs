//! Every parser on valid input that has been damaged at random.

use quickcheck::{Arbitrary, Gen};

use crate::{below, fixture, probes};

fn damage<S: AsRef<[u8]>>(probe: fn(&[u8]), samples: &[S]) {
    let random = &mut Gen::from_size_and_seed(100, 1);
    for _ in 0..3000 {
        let mut bytes = random.choose(samples).unwrap().as_ref().to_vec();
        for _ in 0..below(random, 4) {
            let donor = random.choose(samples).unwrap().as_ref();
            let piece = donor[below(random, donor.len())..].iter().take(1 + below(random, 3));
            let at = below(random, bytes.len() + 1);
            let end = bytes.len().min(at + below(random, 3));
            match below(random, 4) {
                0 => drop(bytes.splice(at..end, [u8::arbitrary(random)])),
                1 => drop(bytes.drain(at..end)),
                _ => drop(bytes.splice(at..end, piece.copied())),
            }
        }
        probe(&bytes);
    }
}

#[test]
fn sizes() {
    damage(probes::size, &["1.5GiB", "400mb", "99.9%", "18446744073709551615", "16383.9P"]);
}

#[test]
fn keys() {
    damage(
        probes::key,
        &["a:desc,b.1.2.c", "3:i128be:asc", "0:dec38", "30:zoned8;1:packed2", ";b.0.1.d"],
    );
}

#[test]
fn npy_files() {
    let names = ["cube", "empty", "latin", "nested", "unicode"];
    damage(probes::npy, &names.map(|name| fixture(&format!("npy/{name}.npy"))));
    // Its sorted lines start as an ELF program does.
    probes::npy(b"\x94NUMPY\n\x7FELF\n");
}

#[test]
fn text_files() {
    damage(probes::text, &["0cd\nab\n\n", "1\u{FEFF}h\r\nb\r\na\r\n\x1A", "2\n\nb\na", "0a"]);
    // A short last line of a form feed is padding.
    probes::text(b"0cd\nab\n\x0C");
}

#[test]
fn text_trailers() {
    damage(
        probes::trailer,
        &["0cd\nab\nend\n\n", "1\u{FEFF}b\r\na\r\n--\r\n2 \r\n\x1A", "2\n \nb\na"],
    );
}

#[test]
fn lines() {
    damage(
        probes::lines,
        &["0b\n\na\r\nb", "3\u{FEFF}head\r\nZoë 1e2\r\nÅsa\r\nend", "1h\nabc -.5\n"],
    );
}

#[test]
fn gnu_keys() {
    damage(
        probes::gnu_keys,
        &["2.2b,3.1n;1Vr\na 10 b\n#\n v1.2~:3", "1g;2,2hf\n0x1.8p3 2k\n-inf:e\n1e9"],
    );
}

#[test]
fn csv() {
    damage(
        probes::csv,
        &[
            "b:desc;a\nsep=;\ntitle\n\na;b\r\n\"x\"\"\ny\";1.234,5\r\nz;(7 €)\n;NA",
            "d\nd,n\n3/14/25 9:30 PM,1e3\n\"Jan 5, 2024\",-.5\n#\n",
            "#0:date=%d.%m.%Y %H;n:version\nd\tn\n1.2.2025 03\t$5\n",
        ],
    );
}

#[test]
fn json_lines() {
    damage(
        probes::jsonl,
        &[
            "a.0;b:date\n{\"a\":[1e-2,{}],\"b\":\"2025-01-01\"}\n\n{}",
            "#0:desc\n[\"\\u00e9\"]\n[true]\n[NaN]\n7",
        ],
    );
}

#[test]
fn compressed_files() {
    let gzip = b"\0\0\0\0\0\0\0\x03\x4B\xE2\x4A\xE4\x02\0\xBA\xD6\xCF\x21\x04\0\0\0";
    damage(probes::compressed, &[&gzip[..], b"\x01\0\x58\x21\0\0b\na\n"]);
}

#[test]
fn numbers() {
    damage(
        probes::numbers,
        &["0-1.5D+02 .25e-1  ", "0 99.5 0.75", "1 12-+007", "2001r+012", "3\x01-\x02,"],
    );
}

/// Their fields have fixed places, so bytes are changed and none is moved.
#[test]
fn las_and_fits_files() {
    let random = &mut Gen::from_size_and_seed(100, 1);
    for name in ["old.las", "new.las", "plain.fits", "heap.fits"] {
        let clean = fixture(&format!("science/{name}"));
        let is_text = name.ends_with("fits");
        let places: Vec<_> =
            (0..clean.len()).filter(|&at| !is_text || clean[at].is_ascii_digit()).collect();
        for _ in 0..300 {
            let mut bytes = clean.clone();
            for _ in 0..=below(random, 3) {
                let values: &[u8] = if is_text { b"0123456789-' " } else { b"\0\x01\x04\x7F\xFF" };
                bytes[*random.choose(&places).unwrap()] = *random.choose(values).unwrap();
            }
            probes::science(&bytes);
        }
    }
    // Without its first keyword, it is sorted as lines.
    probes::science(&[b"EXTEND", &fixture("science/heap.fits")[6..]].concat());
}

#[cfg(feature = "serde")]
#[test]
fn layout_files() {
    damage(probes::layout_file, &["layouts/version-1.toml", "layouts/version-1.json"].map(fixture));
}
