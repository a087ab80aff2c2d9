//! The new settings of a sorter, and the new entries of its report.

use std::time::Duration;

use bytemuck::cast_slice;
use extsort::backend::Memory;
use extsort::strategy::RangeSort;
use extsort::{Compress, Result};

use crate::support::{shuffled, sorter_on};

#[test]
fn no_new_setting_changes_the_result() -> Result<()> {
    let disk = Memory::new();
    disk.insert("in", cast_slice::<u32, u8>(&shuffled().collect::<Vec<_>>()));
    assert_eq!("none".parse::<Compress>()?, Compress::None);
    assert_eq!(Compress::default().to_string(), "auto");
    for compress in [Compress::Auto, Compress::None] {
        assert!(Compress::ALL.contains(&compress.name().parse()?));
        let sorter = sorter_on(&disk).compress(compress).no_space_check().merger(RangeSort);
        let report = sorter.sort_file::<u32>("in", "out")?;
        assert_eq!(disk.get("out").unwrap(), cast_slice::<u32, u8>(&Vec::from_iter(0..5000)));
        let _: (u64, u64, Duration) =
            (report.scratch_bytes, report.scratch_bytes_stored, report.serial_time);

        let sort = sorter.records::<u32>();
        assert!(sort.is_sorted(["out"])?);
        assert!(!sort.is_sorted(["in"])?);
    }
    Ok(())
}
