//! Modules and components stored with their machine code: `updraft compile`, and `--allow-precompiled`.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{self, Path};

use crate::compiler::Loaded;
use crate::input::{self, Stored};
use crate::output;
use crate::shell::Shell;
use crate::stop::Stop;

impl Shell {
    pub fn load_stored(&self, label: &str, stored: &Stored) -> Result<Loaded, Stop> {
        if !self.flags.compiling.allow_precompiled {
            let cause = "this file has machine code, which can do anything; \
                         if you trust whoever made it, pass --allow-precompiled";
            return Err(Stop::error(label, cause));
        }
        // SAFETY: the user vouches for the file.
        let loaded =
            unsafe { self.compiler.stored(stored) }.map_err(|error| Stop::error(label, error))?;
        let is_reused = matches!(&loaded, Loaded::Module(module) if module.has_stored_code())
            || matches!(&loaded, Loaded::Component(component) if component.has_stored_code());
        if !is_reused && !self.flags.is_compile {
            output::message(format_args!(
                "warning: {label} is for another release, CPU or set of flags, so it is compiled again"
            ));
        }
        Ok(loaded)
    }

    pub fn write_stored(&self, source: &Path) -> Result<(), Stop> {
        let default = || format!("{}.cwasm", input::stem(source)).into();
        let target = self.flags.compiling.output.clone().unwrap_or_else(default);
        let (label, input) = (input::label(source), input::read(source)?);
        let identity = |path| fs::metadata(path).map(|file| (file.dev(), file.ino())).ok();
        let is_source = identity(source).is_some_and(|source| Some(source) == identity(&target));
        if is_source && !matches!(input, input::Input::Stored(_)) {
            return Err(Stop::Usage(format!("{label}: the output would replace the input")));
        }
        let bytes = match self.compile(source, input, true)? {
            Loaded::Module(module) => self.compiler.serialize(|| module.serialize()),
            Loaded::Component(component) => self.compiler.serialize(|| component.serialize()),
            _ => return Err(Stop::error(label, "`compile` needs a module, not a script")),
        };
        let bytes = bytes.map_err(|error| Stop::error(label, error))?;
        write(&target, &bytes).map_err(|error| Stop::error(output::path(&target), error))
    }
}

/// A regular file gets all of the bytes or stays as it was, also for a process that has it mapped.
fn write(target: &Path, bytes: &[u8]) -> io::Result<()> {
    if target == "-" {
        return io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
    }
    let (target, permissions) = match fs::metadata(target) {
        Ok(old) if !old.is_file() => return fs::write(target, bytes),
        Ok(old) => (fs::canonicalize(target)?, old.permissions()),
        Err(_) => (path::absolute(target)?, Permissions::from_mode(0o666)),
    };
    let folder = target.parent().unwrap_or(&target);
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(&target)?;
    Ok(())
}
