//! Describes an operation: as a spec for its stages, and as a request for its plan.

use std::sync::Arc;

use crate::layout::Reversed;
use crate::pairs::{Combine, PairLimit, PairSchema};
use crate::pipeline::handles::HANDLE_SIZE;
use crate::pipeline::spec::{PairSpec, Spec};
use crate::pipeline::{Resources, Settings};
use crate::plan::{Chosen, Request};
use crate::strategy::{Comparing, Direct, LoserTree, default_merge_strategy, default_run_strategy};
use crate::{Compress, Error, Result, Schema};

pub fn spec(settings: &Settings, schema: &Schema) -> Result<Spec> {
    if settings.fold.is_some() && (schema.fold.is_some() || schema.combine.is_some()) {
        let conflict = "a sum cannot be combined with `unique` or another fold";
        return Err(Error::invalid_option(conflict));
    }
    let combine = settings.combine.clone().or(schema.combine.clone());
    let pairs = schema.pairs.clone().map(|schema| pair_spec(settings, schema, combine));
    let layout = match settings.reverse {
        true => Arc::new(Reversed(schema.layout.clone())),
        false => schema.layout.clone(),
    };
    // The front gives a fold for either kind of records, since only the format knows which they are.
    let fold = settings.fold.clone().or(schema.fold.clone());
    if fold.is_some() && pairs.as_ref().is_some_and(|pairs| pairs.combine.is_none()) {
        return Err(Error::invalid_option(
            "`combine` and sums need records of one size, not lines",
        ));
    }
    Ok(Spec {
        record_size: if pairs.is_some() { HANDLE_SIZE } else { layout.record_size() },
        layout,
        fold: fold.filter(|_| pairs.is_none()),
        pairs,
        limit: settings.limit,
        frame: schema.frame.clone(),
    })
}

fn pair_spec(
    settings: &Settings,
    schema: PairSchema,
    combine: Option<Arc<dyn Combine>>,
) -> PairSpec {
    let reversing = schema.framer.as_ref().filter(|_| settings.reverse);
    PairSpec {
        framer: reversing.and_then(|framer| framer.for_reverse()).or(schema.framer.clone()),
        is_reversed: settings.reverse,
        combine,
        limit: PairLimit::new(&schema, settings.resources.memory),
        schema,
    }
}

pub fn request<'a>(
    resources: &'a Resources,
    spec: &Spec,
    input_size: Option<u64>,
    input_memory: u64,
) -> Request<'a> {
    let limits_early =
        spec.pairs.is_none() && spec.fold.as_ref().is_none_or(|fold| fold.is_associative());
    let pairs = spec.pairs.as_ref();
    let by_default = default_run_strategy(spec.record_size, spec.layout.has_costly_words());
    let mut run_strategy = Chosen::new(&resources.run_strategy, by_default);
    let mut merge_strategy =
        Chosen::new(&resources.merge_strategy, default_merge_strategy(&*spec.layout));
    if pairs.is_some() {
        run_strategy =
            resources.run_strategy.clone().map_or(Chosen::Bytewise(&Direct), Chosen::Named);
        merge_strategy =
            resources.merge_strategy.clone().map_or(Chosen::Bytewise(&LoserTree), Chosen::Named);
    }
    // A comparator gives no key words, which all other strategies need.
    if pairs.is_some_and(|pairs| pairs.schema.comparator.is_some()) {
        run_strategy = Chosen::Default(&Comparing);
        merge_strategy = Chosen::Default(&Comparing);
    }
    Request {
        input_size,
        input_memory,
        record_size: spec.record_size,
        memory: resources.memory,
        threads: resources.threads,
        temp_dirs: resources.temp_dirs.len(),
        tuning: resources.tuning,
        pair_limit: pairs.map(|pairs| pairs.limit),
        reads_text: pairs.is_some_and(|pairs| pairs.framer.is_some()),
        folds: spec.folds(),
        compresses: resources.compress == Compress::Auto,
        early_limit: spec.limit.filter(|_| limits_early),
        backend: &*resources.backend,
        run_strategy,
        merge_strategy,
    }
}
