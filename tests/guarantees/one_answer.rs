//! Every backend gives the oracle's bytes, however badly the sizes fit its pages.

use extsort::Tuning;
use extsort::formats::Metadata;

use crate::support::{Data, KIB, layout, many_passes, on_each_backend, oracle};

#[test]
fn odd_records_behind_an_odd_header_in_several_inputs() {
    const HEADER: usize = 227;
    on_each_backend(|stage| {
        for size in [7, 34] {
            let header = |input: usize| vec![input as u8 + 1; HEADER];
            // The fourth input ends within a record's length of a page boundary.
            let counts = [5003, 0, 1, (8192 - HEADER) / size, 12_345];
            let records = Data::new(size, counts.iter().sum::<usize>() as u64).to_vec();
            let mut rest = &records[..];
            let put = |(i, count): (usize, &usize)| {
                let records = rest.split_off(..count * size).unwrap();
                stage.put(&format!("in-{i}"), [&header(i), records].concat())
            };
            let inputs: Vec<_> = counts.iter().enumerate().map(put).collect();
            let expected = [header(0), oracle(&records, size)].concat();

            let mut odd = many_passes(30_011);
            (odd.read_size, odd.write_size, odd.fan_in) = (Some(5001), Some(9973), Some(64));
            for (tuning, threads) in [(Tuning::default(), 2), (odd, 3), (many_passes(20 * KIB), 1)]
            {
                stage.step(format!("{size}-byte records, {tuning:?}"));
                let sorter = stage.sorter().threads(threads).tuning(tuning);
                let sort =
                    sorter.layout(layout(size)).header(HEADER as u64).metadata(Metadata::First);
                stage.assert_served(&sort.sort(&inputs).write_file(stage.path("out")).unwrap());
                assert!(stage.take("out") == expected, "the sort is wrong");

                stage.assert_served(&sort.split(&inputs, stage.path("runs")).unwrap());
                let merged = sort.merge(stage.files("runs")).write_file(stage.path("out"));
                stage.assert_served(&merged.unwrap());
                assert!(stage.take("out") == expected, "the merge of the split is wrong");
                stage.take("runs");
            }
        }
    });
}
