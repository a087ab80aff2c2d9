//! Sorts a type that is not plain data. Run it with `--features serde`.

use std::cmp::Reverse;

use extsort::{Error, Sorter};
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
enum Action {
    Login { with_password: bool },
    Search(String),
    Purchase { cents: u32, coupon: Option<String> },
}

#[derive(Debug, Serialize, Deserialize)]
struct Event {
    user: u32,
    time: u64,
    action: Action,
}

fn main() -> extsort::Result<()> {
    // Each event gets a slot of 40 bytes beside its key.
    let sorter = Sorter::new().memory(8 << 20);
    let mut events =
        sorter.serde(40, |event: &Event| (event.user, Reverse(event.time)))?.start()?;
    for time in 0..200_000 {
        let action = match time % 3 {
            0 => Action::Login { with_password: time % 2 == 0 },
            1 => Action::Search(format!("item {}", time % 97)),
            _ => Action::Purchase { cents: 499, coupon: (time % 2 == 0).then(|| "SPRING".into()) },
        };
        events.push(Event { user: time as u32 % 1000, time, action })?;
    }

    // A value that is too large is refused whole, and the sort goes on.
    match events.push(Event { user: 0, time: 0, action: Action::Search("long ".repeat(20)) }) {
        Err(error @ Error::Overflow { .. }) => println!("skipped: {error}"),
        other => other?,
    }

    for event in events.finish()?.into_iter().take(3) {
        println!("{:?}", event?);
    }
    Ok(())
}
