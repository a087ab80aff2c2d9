//! Opens the inputs of an operation, plans it, and equips its stages.

use std::time::Instant;

use super::describe::{plan_input, spec};
use crate::io::{Io, Scope};
use crate::pairs::Form;
use crate::pipeline::input::Decoding;
use crate::pipeline::merge::{Merger, RunTable};
use crate::pipeline::run::Scratch;
use crate::pipeline::runtime::{Meter, Runtime, Stop};
use crate::pipeline::sequence::Reducer;
use crate::pipeline::sink::Output;
use crate::pipeline::spec::Spec;
use crate::pipeline::split::Split;
use crate::pipeline::{Resources, Settings};
use crate::plan::{Plan, PlanInput, input_memory};
use crate::{Error, Input, Layout, Phase, Report, Result, Schema, Source};
use crate::{MAX_KEY_SIZE, MAX_RECORD_SIZE};

/// An operation that is planned. Each stage gets its own part of it.
#[derive(Clone)]
pub struct Operation {
    pub spec: Spec,
    pub schema: Schema,
    pub plan: Plan,
    /// The bytes of records in all inputs, if that is known before they are read.
    pub input_size: Option<u64>,
    pub runtime: Runtime,
    pub meter: Meter,
    pub resources: Resources,
}

impl Operation {
    /// Opens `inputs` and narrows each to its records. Pushed records have no inputs.
    pub fn open<'a>(
        settings: Settings,
        inputs: Option<Vec<Input<'a>>>,
    ) -> Result<(Self, Vec<Source<'a>>)> {
        Self::new(settings, inputs, false)
    }

    /// The same for inputs that are sorted already.
    pub fn open_to_merge<'a>(
        settings: Settings,
        inputs: Vec<Input<'a>>,
    ) -> Result<(Self, Vec<Source<'a>>)> {
        Self::new(settings, Some(inputs), true)
    }

    fn new<'a>(
        settings: Settings,
        inputs: Option<Vec<Input<'a>>>,
        merges_inputs: bool,
    ) -> Result<(Self, Vec<Source<'a>>)> {
        let start = Instant::now();
        let resources = &settings.resources;
        let shared = resources.shared_threads.clone();
        let io_threads = shared.as_ref().map(|shared| shared.io.clone()).unwrap_or_default();
        let temp_dir = resources.temp_dirs.first().cloned().unwrap_or_default();
        let scope = Scope { temp_dir, budget: resources.memory, cancel: resources.cancel.clone() };
        let io = Io::of_sort(resources.backend.clone(), io_threads, scope);
        let is_pushed = inputs.is_none();
        let inputs = inputs.unwrap_or_default();
        let name_sizes = inputs.iter().map(|input| input.name().as_os_str().len());
        let input_memory = input_memory(name_sizes, resources.memory)?;

        let (schema, sources) = open_sources(&settings, &io, inputs)?;
        let spec = spec(&settings, &schema, &io)?;
        if is_pushed && spec.form() != Form::Whole {
            return Err(Error::invalid_option(
                "this format's records are read from inputs; push them as byte pairs",
            ));
        }
        let sizes = sources.iter().map(Source::size);
        let input_size = if is_pushed { None } else { sizes.sum::<Option<u64>>() };
        let described = plan_input(resources, &spec, input_size, input_memory);
        let stream_memory = schema.stream_memory as u64;
        let plan = Plan::new(&PlanInput { merges_inputs, stream_memory, ..described })?;

        let report = Report {
            record_size: if spec.pairs.is_some() { 0 } else { spec.record_size },
            memory: resources.memory,
            threads: plan.split.threads.max(plan.merge.threads),
            backend: resources.backend.name().into(),
            warnings: schema.warnings.clone(),
            ..Report::default()
        };
        let stop = Stop::new(resources.cancel.clone());
        let meter = Meter::new(report, resources.progress.clone(), stop.clone(), start);
        meter.begin(Phase::Split, input_size);
        let runtime = Runtime::new(io, stop, meter.clone(), spec.record_size, shared);
        let runtime = runtime.with_threads(plan.split.threads);
        let resources = settings.resources;
        Ok((Self { spec, schema, plan, input_size, runtime, meter, resources }, sources))
    }

    pub fn decoding(&self) -> Decoding<'_> {
        Decoding { spec: &self.spec, plan: self.plan.split.decode, runtime: &self.runtime }
    }

    pub fn reducer(&self) -> Reducer {
        Reducer {
            spec: self.spec.clone(),
            batch_size: self.plan.write.batch_size,
            folds_partly: true,
        }
    }

    pub fn split(&self) -> Split {
        Split {
            spec: self.spec.clone(),
            plan: self.plan.split.clone(),
            write: self.plan.write,
            reducer: self.reducer(),
            runtime: self.runtime.clone(),
            meter: self.meter.clone(),
        }
    }

    pub fn merger(&self) -> Merger {
        let runtime = self.runtime.with_threads(self.plan.merge.threads);
        Merger::new(self.spec.clone(), self.plan.merge.clone(), runtime, self.meter.clone())
    }

    /// An empty table of runs, with its scratch.
    pub fn run_table(&self) -> RunTable {
        self.meter.report().warnings.extend_from_slice(&self.resources.warnings);
        let budget = self.resources.memory;
        let scratch = Scratch::new(
            &self.resources.temp_dirs,
            budget,
            &self.spec,
            self.plan.write,
            &self.meter,
        );
        RunTable::new(self.merger(), self.reducer(), self.runtime.clone(), scratch)
    }

    pub fn output(&self) -> Output {
        Output {
            spec: self.spec.clone(),
            schema: self.schema.clone(),
            plan: self.plan.write,
            runtime: self.runtime.clone(),
            meter: self.meter.clone(),
            _lease: self.resources.lease.clone(),
        }
    }

    /// Call it once every file is closed.
    pub fn report(&self) -> Report {
        self.meter.finish(&self.runtime.io)
    }
}

fn open_sources<'a>(
    settings: &Settings,
    io: &Io,
    inputs: Vec<Input<'a>>,
) -> Result<(Schema, Vec<Source<'a>>)> {
    let selections: Vec<_> = inputs.iter().map(|input| input.records.clone()).collect();
    let mut sources = Vec::with_capacity(inputs.len());
    for input in inputs {
        sources.push(Source::open(io, input)?);
    }
    let schema = settings.format.open(&mut sources)?;
    check_limits(&*schema.layout)?;
    for (source, selection) in sources.iter_mut().zip(selections) {
        if selection.is_some() && schema.pairs.is_some() {
            return Err(Error::invalid_input(
                source.name(),
                "a range of records needs records of one size",
            ));
        }
        source.select(&*schema.layout, selection)?;
        if let Some(batches) = source.batches.as_mut().filter(|_| settings.reverse) {
            batches.for_reverse();
        }
    }
    Ok((schema, sources))
}

fn check_limits(layout: &dyn Layout) -> Result<()> {
    let sizes = [
        ("record", layout.record_size(), MAX_RECORD_SIZE),
        ("key", layout.key_size(), MAX_KEY_SIZE),
    ];
    match sizes.iter().find(|(_, size, limit)| !(1..=*limit).contains(size)) {
        Some((what, size, limit)) => {
            Err(Error::invalid_option(format!("a {what} has 1 to {limit} bytes, not {size}")))
        }
        None => Ok(()),
    }
}
