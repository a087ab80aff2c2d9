//! Finds the values at some paths in a line of JSON, and checks all of the line on the way.
//!
//! A path is the names of members and the numbers of elements, with dots between them. A name may
//! have dots of its own.

use std::ops::Range;

use extsort_core::Result;
use jiter::{Jiter, JiterError, Peek};

use crate::limits::{MAX_JSON_KEYS, MAX_NESTING};
use crate::text::column::column_number;

/// Some of the paths, as a bit for each.
type Set = u64;

#[derive(Clone)]
pub struct Paths(Vec<String>);

/// Where the value of each path is in a line. It is empty if there is none.
pub type Places = Vec<Range<usize>>;

impl Paths {
    pub fn new<'a>(paths: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let plain =
            |path: &str| column_number(path).map_or(path.into(), |number| number.to_string());
        let paths: Vec<String> = paths.into_iter().map(plain).collect();
        if paths.len() > MAX_JSON_KEYS {
            refuse!("a key in JSON has at most {MAX_JSON_KEYS} fields");
        } else if paths.iter().any(|path| path.split('.').count() > MAX_NESTING) {
            refuse!("a path in JSON has at most {MAX_NESTING} steps");
        }
        Ok(Self(paths))
    }

    /// Of two members with one name, the last counts.
    #[inline(always)]
    pub fn find(&self, line: &[u8], places: &mut Places) -> Result<(), String> {
        places.clear();
        places.resize(self.0.len(), 0..0);
        let mut json = Jiter::new(line).with_allow_inf_nan();
        let all = Set::MAX.unbounded_shr(Set::BITS - self.0.len() as u32);
        let outcome = json.peek().and_then(|value| self.enter(&mut json, value, all, 0, places));
        outcome.and_then(|()| json.finish()).map_err(|error| explain(line, &error))
    }

    /// Passes over a `value` that the first `done` bytes of the `open` paths lead to.
    fn enter(
        &self,
        json: &mut Jiter<'_>,
        value: Peek,
        open: Set,
        done: usize,
        places: &mut Places,
    ) -> Result<(), JiterError> {
        if open != 0 && value == Peek::Object {
            let mut name = json.known_object()?;
            while let Some(step) = name.map(|name| self.step(name, open, done)) {
                let value = json.peek()?;
                self.follow(json, value, step, places)?;
                name = json.next_key()?;
            }
        } else if open != 0 && value == Peek::Array {
            let (mut element, mut number) = (json.known_array()?, 0_usize);
            while let Some(value) = element {
                self.follow(json, value, self.step(&number.to_string(), open, done), places)?;
                (element, number) = (json.array_step()?, number + 1);
            }
        } else {
            json.known_skip(value)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn step(&self, name: &str, open: Set, done: usize) -> Step {
        let mut step = Step { ending: 0, open: 0, done: done + name.len() + 1 };
        for number in members(open) {
            let rest = &self.0[number].as_bytes()[done..];
            let after = rest.get(name.len());
            if matches!(after, None | Some(b'.')) && rest.starts_with(name.as_bytes()) {
                *(if after.is_none() { &mut step.ending } else { &mut step.open }) |= 1 << number;
            }
        }
        step
    }

    #[inline(always)]
    fn follow(
        &self,
        json: &mut Jiter<'_>,
        value: Peek,
        step: Step,
        places: &mut Places,
    ) -> Result<(), JiterError> {
        let start = json.current_index();
        match value {
            _ if step.open != 0 => self.enter(json, value, step.open, step.done, places)?,
            Peek::String => drop(json.known_bytes()?),
            _ if value.is_num() => drop(json.known_number_bytes(value)?),
            _ => json.known_skip(value)?,
        }
        members(step.ending).for_each(|number| places[number] = start..json.current_index());
        Ok(())
    }
}

/// The paths that end at a member or an element, and those that go on within it.
#[derive(Clone, Copy)]
struct Step {
    ending: Set,
    open: Set,
    done: usize,
}

#[inline(always)]
fn members(mut set: Set) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        first
    })
}

#[cold]
fn explain(line: &[u8], error: &JiterError) -> String {
    let advice = match line.trim_ascii() {
        b"{" | [b'[', ..] => {
            "; JSON Lines has one whole value in each line, as `jq -c '.[]'` makes of an array"
        }
        _ => "",
    };
    format!("it is not JSON: {} at byte {}{advice}", error.error_type, error.index + 1)
}
