//! The help, the man page, the completions and the reference: complete, and true.

use std::fs;

use crate::formats::with_fixtures;
use crate::harness::{Dir, source};

fn reference() -> String {
    fs::read_to_string(source("docs/command-line.md")).unwrap()
}

#[test]
fn every_example_in_the_help_runs() {
    let dir = Dir::new();
    dir.write("trades.bin", [7; 48]);
    dir.write("sales.txt", "AREA AMOUNT\nwest     90\n");
    dir.write("orders.csv", "city,price\nOslo,1\n");
    for (name, fixture) in
        [("sales.npy", "npy/sales.npy"), ("sales.toml", "layouts/version-1.toml")]
    {
        fs::copy(source("adapters/formats/tests").join(fixture), dir.path(name)).unwrap();
    }
    for command in ["", "sort", "merge", "check", "show", "gen", "completions", "man"] {
        let help = dir.text(&format!("extsort {command} --help"));
        let (_, rest) = help.split_once("Examples:\n").unwrap();
        let examples = rest.split("Exit status:").next().unwrap();
        assert!(examples.contains(&format!("extsort {command}")));
        let ran = dir.run(examples);
        assert_eq!(ran.status, Some(0), "{examples}\n{}", ran.stderr);
    }
}

#[test]
fn the_help_of_sort_leads_with_common_cases_that_run() {
    let dir = Dir::new();
    dir.write("trades.bin", [7; 48]);
    dir.ok(
        "echo 'west 90' | tee words.txt > sales.txt; printf 'city,price\nOslo,1\n' > orders.csv",
    );
    let help = dir.text("extsort sort --help");
    let cases = help.lines().take(12).filter_map(|line| line.strip_prefix("  extsort "));
    let run = |case: &str| dir.ok(&format!("extsort {}", case.split("  ").next().unwrap()));
    assert_eq!(cases.map(run).count(), 5);
}

#[test]
fn every_command_in_the_reference_runs_and_prints_what_it_shows() {
    run_page(&reference(), 5);
    run_page(&fs::read_to_string(source("docs/tables.md")).unwrap(), 4);
}

/// Runs the scripts of a page, of which it has so many at `least`.
fn run_page(page: &str, least: usize) {
    let dir = Dir::new();
    let blocks: Vec<_> = page.split("```").skip(1).step_by(2).collect();
    let mut scripts = 0;
    for (i, block) in blocks.iter().enumerate() {
        let Some(script) = block.strip_prefix("sh\n") else { continue };
        let ran = dir.run(&format!("export HOME=$PWD; exec 2>&1\n{script}"));
        let printed = String::from_utf8(ran.stdout).unwrap();
        assert_eq!(ran.status, Some(0), "{script}\n{printed}");
        let shown = blocks.get(i + 1).and_then(|next| next.strip_prefix("output\n"));
        assert_eq!(printed, shown.unwrap_or(""), "{script}");
        scripts += 1;
    }
    assert!(scripts >= least);
}

#[test]
fn every_recipe_runs() {
    let dir = with_fixtures();
    dir.write("words.txt", "b\nab\nb\n");
    dir.write("table.txt", "Vega     0.03\nMira\n");
    dir.write("names.txt", "Zoë  2\nAnn  1\n");
    dir.write("stars.txt", "Vega     0.03\nMira         \n");
    dir.write("report.txt", "NAME\nbbbbbbbb\naaaaaaaa\n2 lines\n");
    dir.write("tran.dat", [7; 10 + 45 + 12]);
    dir.write("pay.dat", [&[0xF1; 20][..], &[0, 0, 1, 0x2C], &[0x40; 56]].concat());
    dir.write("trades.bin", [7; 48]);
    dir.write("tiles.txt", "science/old.las\n");
    dir.ok("cp npy/matrix.npy frame.npy; gzip < trades.bin > big.dat.gz");
    dir.ok(r#"LC_ALL=C sed "s/'shop'/'id'  /" npy/sales.npy > log.npy"#);
    dir.ok(r#"LC_ALL=C sed "s/'n  /'mag/" science/plain.fits > stars.fits"#);

    let page = fs::read_to_string(source("docs/formats.md")).unwrap().replace(r"\|", "|");
    let commands = page.split(['`', '\n']).filter(|piece| piece.contains("extsort sort "));
    let outputs: Vec<_> = commands.map(|command| dir.ok(command)).collect();
    assert!(outputs.len() >= 14);
}

#[test]
fn every_option_is_in_the_man_page_the_completions_and_the_reference() {
    let dir = Dir::new();
    let help =
        dir.text("for command in sort merge check show gen; do extsort $command --help; done");
    let words = help.split(|c: char| c != '-' && !c.is_ascii_lowercase());
    let options: Vec<_> = words.filter_map(|word| word.strip_prefix("--")).collect();
    assert!(options.contains(&"writer-depth"));
    let mut texts = vec![reference(), dir.text("extsort man").replace("\\-", "-")];
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        texts.push(dir.text(&format!("extsort completions {shell}")).replace(" -l ", " --"));
    }
    for text in texts {
        let missing = options.iter().find(|option| !text.contains(&format!("--{option}")));
        assert_eq!(missing, None, "{text:.100}");
    }
}

#[test]
fn the_version_is_the_package_s() {
    let version = concat!("extsort ", env!("CARGO_PKG_VERSION"), "\n");
    assert_eq!(Dir::new().text("extsort --version"), version);
}
