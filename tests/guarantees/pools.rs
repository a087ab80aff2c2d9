//! A sort works in a pool of its own, wherever it is called from.

use std::sync::Mutex;

use extsort::Sorter;
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use crate::support::{Data, KIB, Stage, in_children, layout, many_passes, on_each_backend, oracle};

fn spilling(stage: &Stage) -> Sorter {
    stage.sorter().tuning(many_passes(64 * KIB))
}

#[test]
fn sorts_run_inside_the_callers_pool() {
    on_each_backend(|stage| {
        let records = Data::new(34, 6000).to_vec();
        let (input, expected) = (stage.put("in", &records), oracle(&records, 34));
        let sort = spilling(stage).layout(layout(34));
        for threads in [1, 3] {
            stage.step(format!("a pool of {threads}"));
            let one_sort = |n: usize| {
                let name = format!("out-{n}");
                stage.assert_served(&sort.sort_file(&input, stage.path(&name)).unwrap());
                assert!(stage.take(&name) == expected);
                assert!(
                    sort.sort([&input]).into_iter().flat_map(Result::unwrap).eq(expected.clone())
                );
            };
            let pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| (0..4).into_par_iter().for_each(one_sort));
        }
    });
}

#[test]
fn a_thread_of_the_callers_pool_runs_one_sort_at_a_time() {
    let running = Mutex::new(());
    let one_sort = |_| {
        let _alone = running.try_lock().expect("no task runs inside a sort");
        let sorted = Sorter::new().records::<u32>().sort_iter((0..100_000).rev());
        assert_eq!(sorted.write_to(std::io::sink()).unwrap().records, 100_000);
    };
    let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| (0..8).into_par_iter().with_max_len(1).for_each(one_sort));
}

#[test]
fn the_callers_pool_may_push_through_lanes() {
    on_each_backend(|stage| {
        let pusher = spilling(stage).records::<u64>().start().unwrap();
        let push = || {
            let numbers = (0..50_000_u32).into_par_iter().map(u64::from);
            numbers.try_for_each_init(|| pusher.lane(), |lane, n| lane.push(n))
        };
        ThreadPoolBuilder::new().num_threads(3).build().unwrap().install(push).unwrap();
        assert!(pusher.finish().unwrap().into_iter().map(Result::unwrap).eq(0..50_000));
    });
}

#[test]
fn the_global_pool_is_never_started() {
    in_children(&[()], |()| {
        on_each_backend(|stage| {
            let path = |name| stage.path(name);
            for (size, sorter) in [(8, stage.sorter()), (34, stage.sorter()), (34, spilling(stage))]
            {
                Data::new(size, 70_000).write(&path("in"));
                let sort = sorter.layout(layout(size));
                stage.assert_served(&sort.sort_file(path("in"), path("out")).unwrap());
                sort.clone().unique().sort([path("in")]).write_parts(path("parts"), 2).unwrap();
                sort.clone().limit(9).sort([path("in")]).write_to(std::io::sink()).unwrap();
                sort.merge([path("out"), path("out")]).for_each_block(|_, _| Ok(())).unwrap();
                sort.split([path("in")], path("runs")).unwrap();
                assert!(sort.check([path("out")]).unwrap().is_sorted());
                sort.lookup(path("out"), vec![0; size]..).unwrap();
                drop((stage.take("parts"), stage.take("runs")));
            }
        });
        ThreadPoolBuilder::new().build_global().expect("nothing has started it");
        0
    });
}
