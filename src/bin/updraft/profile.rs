//! What `--prof` prints, and the file that it writes for the Firefox Profiler.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use fxprof_processed_profile::{
    self as firefox, CategoryHandle, CpuDelta, Frame, FrameFlags, FrameInfo, Timestamp,
};
use rustix::time::{ClockId, clock_gettime};
use updraft::Config;
use updraft::diagnostics::{self, Profile, Profiler};

use crate::stop::Stop;
use crate::{exit, output};

const INTERVAL: Duration = Duration::from_millis(1);
const DEFAULT_FILE: &str = "updraft-profile.json";
const ROWS: usize = 20;

struct Recording {
    profiler: Arc<Profiler>,
    path: PathBuf,
    file: File,
    started: SystemTime,
}

fn failed(path: &Path, error: io::Error) -> Stop {
    Stop::error(format_args!("--prof={}", output::path(path)), error)
}

/// Samples until the process ends. The file is opened now, so that a long run has somewhere to write.
pub fn start(config: &mut Config, path: Option<&Path>) -> Result<(), Stop> {
    let (profiler, path) = (Arc::<Profiler>::default(), path.unwrap_or(DEFAULT_FILE.as_ref()));
    let file = File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)
        .map_err(|error| failed(path, error))?;
    diagnostics::profile(config, Arc::clone(&profiler));
    profiler.start(INTERVAL).map_err(|error| failed(path, error))?;
    let recording = Recording { profiler, path: path.to_owned(), file, started: SystemTime::now() };
    exit::before(move || {
        recording.report().inspect_err(Stop::report).map_or_else(|stop| stop.status(), |()| 0)
    });
    Ok(())
}

impl Recording {
    fn report(&self) -> Result<(), Stop> {
        let cpu_time =
            Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default();
        let profile = self.profiler.finish();
        // The kernel may tick more slowly than it was asked to.
        let interval = if profile.is_cut_short {
            INTERVAL
        } else {
            cpu_time.div_f64(profile.samples.len().max(1) as f64)
        };
        let written = self.write(&profile, interval);
        print_table(&profile, interval);
        written.map_err(|error| failed(&self.path, error))?;
        output::message(format_args!(
            "{} has the whole profile, for the Firefox Profiler",
            output::path(&self.path)
        ));
        Ok(())
    }

    fn write(&self, profile: &Profile, interval: Duration) -> io::Result<()> {
        let mut whole = firefox::Profile::new("Updraft", self.started.into(), interval.into());
        let at = |time: Duration| Timestamp::from_nanos_since_reference(time.as_nanos() as u64);
        let owner = whole.add_process("updraft", process::id(), at(Duration::ZERO));
        let labels: Vec<_> =
            profile.names.iter().map(|name| Frame::Label(whole.intern_string(name))).collect();
        let mut threads = HashMap::new();
        for sample in &profile.samples {
            let is_first = threads.is_empty();
            let thread = *threads.entry(sample.thread).or_insert_with(|| {
                whole.add_thread(owner, sample.thread, at(sample.time), is_first)
            });
            let frame = |&name: &usize| FrameInfo {
                frame: labels[name].clone(),
                category_pair: CategoryHandle::OTHER.into(),
                flags: FrameFlags::empty(),
            };
            let stack = whole.intern_stack_frames(thread, sample.frames.iter().rev().map(frame));
            whole.add_sample(thread, at(sample.time), stack, CpuDelta::from(interval), 1);
        }
        if self.file.metadata()?.is_file() {
            self.file.set_len(0)?;
        }
        let mut writer = BufWriter::new(&self.file);
        serde_json::to_writer(&mut writer, &whole)?;
        writer.flush()
    }
}

fn print_table(profile: &Profile, interval: Duration) {
    if profile.samples.is_empty() {
        return output::message("the run was too short for any samples");
    }
    let mut rows: Vec<_> = profile.names.iter().map(|name| (0, 0, name)).collect();
    for sample in &profile.samples {
        sample.frames.first().into_iter().for_each(|&name| rows[name].0 += 1);
        // A recursion counts once.
        let mut names = sample.frames.clone();
        names.sort_unstable();
        names.dedup();
        names.into_iter().for_each(|name| rows[name].1 += 1);
    }
    rows.sort_by_key(|&(own, total, name)| (Reverse((own, total)), name));

    let count = profile.samples.len();
    let cut = if profile.is_cut_short { "; later ones found no room" } else { "" };
    output::message(format_args!(
        "{count} samples of {:.1} ms of CPU time{cut}",
        interval.as_secs_f64() * 1e3
    ));
    output::message(format_args!("{:>16} {:>16}  function", "self", "total"));
    let share = |samples: u32| {
        format!(
            "{:>8.3}s {:>5.1}%",
            (interval * samples).as_secs_f64(),
            100.0 * f64::from(samples) / count as f64
        )
    };
    for &(own, total, name) in rows.iter().take(ROWS).filter(|row| row.1 > 0) {
        output::message(format_args!("{} {}  {}", share(own), share(total), output::name(name)));
    }
}
