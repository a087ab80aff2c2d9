//! Runs the cases of a test in processes of their own, which they may measure or restrict.

use std::fmt::Debug;
use std::process::Command;

const CASE: &str = "EXTSORT_TEST_CASE";
const ANSWER: &str = "the child's answer: ";

/// Runs the current test again for each case, and returns what `test` returned there. It never
/// returns in a child, so call it once a test.
pub fn in_children<C: Debug>(cases: &[C], test: impl Fn(&C) -> u64) -> Vec<u64> {
    if let Ok(number) = std::env::var(CASE) {
        println!("{ANSWER}{}", test(&cases[number.parse::<usize>().unwrap()]));
        std::process::exit(0);
    }
    let run = |(number, case): (usize, &C)| {
        let output = Command::new(std::env::current_exe().unwrap())
            .arg(std::thread::current().name().unwrap())
            .args(["--exact", "--include-ignored", "--nocapture"])
            .env(CASE, number.to_string())
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let answer = said.lines().find_map(|line| line.split_once(ANSWER)?.1.parse().ok());
        answer.unwrap_or_else(|| panic!("{case:?}: {}\n{said}", output.status))
    };
    cases.iter().enumerate().map(run).collect()
}
