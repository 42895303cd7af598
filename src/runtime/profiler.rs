//! Turns the sampler's addresses into functions, with the inlined ones among them.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::host::sampler::{self, Activity};
use super::{CompiledModule, FunctionName, lock};

/// Samples every thread of the process. It keeps the modules of its engines until it has finished.
#[derive(Default)]
pub struct Profiler {
    modules: Mutex<Vec<Arc<CompiledModule>>>,
}

/// What a [`Profiler`] saw.
#[derive(Default)]
pub struct Profile {
    /// The functions' names, and some in parentheses for what is no guest's code.
    pub names: Vec<String>,
    /// In the order in which they were taken.
    pub samples: Vec<Sample>,
    /// Whether later samples found no room.
    pub is_cut_short: bool,
}

/// Where one thread was.
pub struct Sample {
    /// The kernel's number for it.
    pub thread: u32,
    /// From the first sample.
    pub time: Duration,
    /// Indices of names, from the innermost frame.
    pub frames: Vec<usize>,
}

impl Profiler {
    /// Takes a sample after each `interval` of CPU time, or as often as the kernel's clock ticks.
    pub fn start(&self, interval: Duration) -> io::Result<()> {
        sampler::start(interval)
    }

    pub(crate) fn keep(&self, module: &Arc<CompiledModule>) {
        lock(&self.modules).push(Arc::clone(module));
    }

    /// Stops, and compiles each function that was seen once more, to find its inlined calls.
    pub fn finish(&self) -> Profile {
        let ((samples, is_cut_short), mut modules) =
            (sampler::stop(), std::mem::take(&mut *lock(&self.modules)));
        modules.sort_by_key(|module| module.machine_code.range().start);
        let mut offsets = BTreeMap::<_, Vec<u32>>::new();
        for &address in samples.iter().flat_map(|sample| &sample.addresses) {
            let after =
                modules.partition_point(|module| module.machine_code.range().start <= address);
            if let Some(code) = modules[..after]
                .last()
                .map(|module| &module.machine_code)
                .filter(|code| code.range().contains(&address))
                && let Some(placed) =
                    code.index().function_at((address - code.range().start) as u32)
            {
                let start = code.range().start + placed.start as usize;
                offsets
                    .entry((after - 1, placed.function, start))
                    .or_default()
                    .push((address - start) as u32);
            }
        }

        let mut names = ["(runtime)", "(host)", "(outside any call)"].map(String::from).to_vec();
        let (mut numbers, mut frames_at) = (HashMap::new(), HashMap::new());
        for ((index, function, start), mut offsets) in offsets {
            let module = &modules[index];
            offsets.sort_unstable();
            offsets.dedup();
            for (offset, locations) in
                offsets.iter().zip(module.engine.generator.locate(module, function, &offsets))
            {
                let number = |function| {
                    *numbers.entry((index, function)).or_insert_with(|| {
                        names.push(FunctionName(module, function).to_string());
                        names.len() - 1
                    })
                };
                frames_at.insert(
                    start + *offset as usize,
                    locations.iter().map(|at| at.function).map(number).collect::<Vec<_>>(),
                );
            }
        }
        let first = samples.iter().map(|sample| sample.nanoseconds).min().unwrap_or(0);
        let samples = samples.into_iter().map(|sample| {
            let leaf = [Activity::Runtime, Activity::Host, Activity::Outside]
                .iter()
                .position(|&other| other == sample.activity);
            let frames = sample
                .addresses
                .iter()
                .filter_map(|address| frames_at.get(address))
                .flatten()
                .copied();
            let time = Duration::from_nanos(sample.nanoseconds - first);
            Sample { thread: sample.thread, time, frames: leaf.into_iter().chain(frames).collect() }
        });
        Profile { samples: samples.collect(), names, is_cut_short }
    }
}
