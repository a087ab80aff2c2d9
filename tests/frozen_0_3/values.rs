//! Values by `Ord` and by derived keys, in each kind of codec.

use std::net::IpAddr;
use std::time::Duration;

use extsort::codec::{Codec, Encoding, MessagePack, Postcard};
use extsort::{Error, KeyPart, Result};
use serde::{Deserialize, Serialize};

use crate::support::{all, shuffled, sorter};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, KeyPart, Serialize, Deserialize)]
enum Event {
    Idle(Duration),
    Call { from: IpAddr, path: (String, Vec<u16>) },
}

#[test]
fn a_derived_key_orders_as_ord_does() -> Result<()> {
    let event = |n: u32| match n % 3 {
        0 => Event::Idle(Duration::from_millis(n.into())),
        _ => Event::Call { from: [10, 0, 0, n as u8].into(), path: (n.to_string(), vec![7; 2]) },
    };
    let mut expected: Vec<_> = shuffled().map(event).collect();
    expected.sort();
    let by_ord = sorter().ord::<Event>().codec(Postcard::default());
    assert_eq!(all(by_ord.sort_iter(shuffled().map(event)))?, expected);
    let by_key = sorter().values(|event: &Event, key| key.add(event));
    assert_eq!(all(by_key.sort_iter(shuffled().map(event)))?, expected);
    Ok(())
}

#[test]
fn message_pack_takes_what_needs_names() -> Result<()> {
    #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Cell {
        Number(i64),
        Text(String),
    }
    let cells = [Cell::Text("a".into()), Cell::Number(-1)];
    let sorted = all(sorter().ord::<Cell>().codec(MessagePack).sort_iter(&cells))?;
    assert!(sorted.iter().eq(cells.iter().rev()));
    Ok(())
}

#[test]
fn a_codec_of_one_s_own_and_folds_that_can_fail() -> Result<()> {
    struct Bytes;
    impl Codec<Vec<u8>> for Bytes {
        fn encode(&self, value: &Vec<u8>, out: &mut Encoding<'_>) -> Result<()> {
            out.extend_from_slice(value);
            Ok(())
        }
        fn decode(&self, bytes: &[u8]) -> Result<Vec<u8>> {
            Ok(bytes.into())
        }
    }
    let sort = sorter().values(|value: &Vec<u8>, key| key.add(&value[0])).codec(Bytes);
    let values = [vec![2, 5], vec![1, 6], vec![2, 7]];
    let joined = sort.clone().combine_all(|values| Ok::<_, Error>(values.concat()));
    assert_eq!(all(joined.sort_iter(&values))?, [vec![1, 6], vec![2, 5, 2, 7]]);
    let failing = sort.try_combine(|_, _| Err(std::fmt::Error));
    assert!(all(failing.sort_iter(&values)).is_err());
    Ok(())
}
