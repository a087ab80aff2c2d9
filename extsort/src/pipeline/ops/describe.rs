//! Describes an operation: as a spec for its stages, and as the input of its plan.

use std::sync::Arc;

use crate::io::Io;
use crate::layout::Reversed;
use crate::pairs::handles::HANDLE_SIZE;
use crate::pairs::{Combine, Form, KeyOrder, PairCap, PairSchema};
use crate::pipeline::spec::{PairSpec, Spec};
use crate::pipeline::{Place, Resources, Settings};
use crate::plan::{PlanInput, StrategyChoice, decoded_room};
use crate::strategy::{Direct, KeyIndex, LoserTree, default_merge_strategy, default_run_strategy};
use crate::{Compress, Container, Destination, Error, Keep, Result, Schema};

pub fn spec(settings: &Settings, schema: &Schema, io: &Io) -> Result<Spec> {
    let has_own_fold = settings.unique || settings.fold.is_some();
    if has_own_fold && (schema.fold.is_some() || schema.combine.is_some()) {
        let conflict = "a sum or a count cannot be combined with `unique` or another fold";
        return Err(Error::invalid_option(conflict));
    }
    let mut pairs = schema.pairs.clone();
    let mut combine = settings.combine.clone().or(schema.combine.clone());
    let mut fold = settings.fold.clone().or(schema.fold.clone());
    match (&mut pairs, &schema.unique) {
        _ if !settings.unique => {}
        (Some(pairs), Some((decoder, keep_first))) => {
            pairs.decoder = Some(decoder.clone());
            pairs.extra_size = decoder.largest_key();
            combine = Some(keep_first.clone());
        }
        (Some(_), None) => combine = Some(Arc::new(Keep::First)),
        (None, _) => fold = Some(Arc::new(Keep::First)),
    }
    let pairs = pairs.map(|schema| pair_spec(settings, schema, combine));
    let layout = match settings.reverse {
        true => Arc::new(Reversed(schema.layout.clone())),
        false => schema.layout.clone(),
    };
    if fold.is_some() && pairs.as_ref().is_some_and(|pairs| pairs.combine.is_none()) {
        return Err(Error::invalid_option(match schema.fold {
            Some(_) => "a `Fold` needs records of one size; give the schema a `Combine`",
            None => "`combine` and sums need records of one size",
        }));
    } else if schema.combine.is_some() && pairs.is_none() {
        let cause = "a `Combine` needs records of varying length; give the schema a `Fold`";
        return Err(Error::invalid_option(cause));
    }
    Ok(Spec {
        record_size: if pairs.is_some() { HANDLE_SIZE } else { layout.record_size() },
        layout,
        fold: fold.filter(|_| pairs.is_none()),
        pairs,
        limit: settings.limit,
        envelope: schema.envelope.clone(),
        container: container(schema, settings, io)?,
        is_reversed: settings.reverse,
    })
}

fn container(schema: &Schema, settings: &Settings, io: &Io) -> Result<Option<Arc<dyn Container>>> {
    let destination = |path| Destination::new(io, path, settings.reverse);
    match (&schema.choose_container, &settings.place) {
        (None, _) | (_, Place::Runs(_) | Place::Caller) => Ok(None),
        (Some(choose), Place::File(path)) => choose(&destination(Some(path))),
        (Some(choose), Place::Parts(_) | Place::Stream) => choose(&destination(None)),
    }
}

fn pair_spec(
    settings: &Settings,
    schema: PairSchema,
    combine: Option<Arc<dyn Combine>>,
) -> PairSpec {
    let Resources { memory, threads, .. } = settings.resources;
    let reversing = schema.decoder.as_ref().filter(|_| settings.reverse);
    let form = match &schema.decoder {
        None if schema.is_batched => Form::Value,
        None => Form::Whole,
        Some(decoder) if decoder.key_starts_record() => Form::KeyAndValue,
        Some(decoder) if decoder.key_overlaps_record() => Form::Marked,
        Some(_) => Form::Value,
    };
    PairSpec {
        cap: PairCap::new(&schema, memory),
        decoder: reversing.and_then(|decoder| decoder.for_reverse()).or(schema.decoder),
        encoder: schema.encoder,
        order: KeyOrder {
            comparator: schema.comparator,
            is_reversed: settings.reverse,
            decoded_room: decoded_room(memory, threads) as usize,
        },
        form,
        combine,
    }
}

pub fn plan_input<'a>(
    resources: &'a Resources,
    spec: &'a Spec,
    input_size: Option<u64>,
    input_memory: u64,
) -> PlanInput<'a> {
    let pairs = spec.pairs.as_ref();
    let by_default = default_run_strategy(spec.record_size, spec.layout.has_costly_words());
    let mut run_strategy = StrategyChoice::new(&resources.run_strategy, by_default);
    let mut merge_strategy =
        StrategyChoice::new(&resources.merge_strategy, default_merge_strategy(&*spec.layout));
    if pairs.is_some() {
        run_strategy = resources
            .run_strategy
            .clone()
            .map_or(StrategyChoice::OfPairs(&Direct), StrategyChoice::Named);
        merge_strategy = resources
            .merge_strategy
            .clone()
            .map_or(StrategyChoice::OfPairs(&LoserTree), StrategyChoice::Named);
    }
    // A comparator gives no key words, which all strategies need. Its sort takes a word for each pair.
    if pairs.is_some_and(|pairs| pairs.order.comparator.is_some()) {
        run_strategy = StrategyChoice::OfPairs(&KeyIndex);
        merge_strategy = StrategyChoice::OfPairs(&LoserTree);
    }
    PlanInput {
        input_size,
        input_memory,
        record_size: spec.record_size,
        memory: resources.memory,
        threads: resources.threads,
        temp_dirs: resources.temp_dirs.len(),
        tuning: resources.tuning,
        pair_cap: pairs.map(|pairs| pairs.cap),
        decodes_keys: pairs
            .and_then(|pairs| pairs.order.comparator.as_ref()?.decoded_size())
            .is_some(),
        decoder: spec.decoder(),
        encoder: spec.encoder(),
        container: spec.container.as_deref(),
        stream_memory: 0,
        merges_inputs: false,
        folds: spec.folds(),
        compresses: resources.compress == Compress::Auto,
        early_limit: spec.most_records().filter(|_| spec.folds_early()),
        backend: &*resources.backend,
        run_strategy,
        merge_strategy,
    }
}
