//! The jobs by the standard library, as the model that every sorter is checked against.

use std::collections::HashMap;
use std::io;

use anyhow::Result;
use extsort_peers::pairs;
use rayon::slice::ParallelSliceMut;

use crate::digest::Digest;
use crate::records::{Record, Records};

pub fn joined(mut input: pairs::Reader, digest: &mut Digest) -> Result<()> {
    let mut lists: HashMap<Vec<u8>, Vec<u8>> = HashMap::new();
    while let Some((key, value)) = input.next_pair()? {
        lists.entry(key.into()).or_default().extend(value);
    }
    let mut lists: Vec<_> = lists.into_iter().collect();
    lists.sort_unstable();
    lists.iter().for_each(|(key, list)| digest.pair(key, list));
    Ok(())
}

pub fn sorted<T: Record>(input: pairs::Reader, digest: &mut Digest) -> Result<()> {
    let mut records = Records::<T>::new(input).collect::<io::Result<Vec<_>>>()?;
    records.par_sort_unstable_by(T::compare);
    records.iter().for_each(|record| record.add_to(digest));
    Ok(())
}
