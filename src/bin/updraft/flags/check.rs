//! The combinations of flags that are refused.

use updraft::wasi::p2::NetworkRule;

use super::{Flags, Serving, spelling};
use crate::input;

impl Flags {
    /// Refuses words that would have no effect, as far as that shows without reading a file.
    pub(super) fn check(&self) -> Result<(), String> {
        if self.help || self.version {
            let flag = if self.help { "--help" } else { "--version" };
            if self.steps.is_empty() && self.args.is_empty() && self.preload.is_empty() {
                return Ok(());
            }
            return Err(format!(
                "{flag} runs nothing, so it takes no file\n{}",
                spelling::GUEST_ARGUMENTS
            ));
        }
        if self.is_compile && (self.files.len() != 1 || self.steps.len() + self.preload.len() > 1) {
            return Err("`compile` takes one module, and runs nothing".into());
        } else if self.is_compile && (self.shell || self.test) {
            return Err("`compile` runs nothing, so it takes neither --shell nor --test".into());
        } else if !self.is_compile && self.compiling.output.is_some() {
            return Err("--output is for `updraft compile FILE`".into());
        }
        let is_one_file = self.files.len() == 1 && self.steps.len() + self.preload.len() == 1;
        let has_other_work = self.shell || self.test || self.compile_only || self.invoke.is_some();
        if self.is_serve && !cfg!(feature = "wasi-http") {
            return Err("this build has no `serve`; the feature `wasi-http` adds it".into());
        } else if self.is_serve && (!is_one_file || has_other_work || self.speaks_javascript()) {
            return Err("`serve` takes one component, and runs nothing else".into());
        } else if !self.is_serve && self.serving != Serving::default() {
            return Err(
                "--addr, --max-request-size and --max-connections are for `updraft serve FILE`"
                    .into(),
            );
        }
        let needs = [
            ("`run`", self.is_run),
            ("--invoke", self.invoke.is_some()),
            ("--test", self.test && self.eval.is_empty()),
        ];
        if let Some((word, _)) = needs.iter().find(|(_, needs)| *needs && self.files.is_empty()) {
            return Err(format!("{word} needs a file"));
        }
        let inputs = self.files.iter().chain(self.preload.iter().map(|(_, path)| path));
        if inputs.filter(|path| *path == input::STDIN).count() > 1 {
            return Err("`-` is given twice, and standard input can be read once".into());
        }
        if self.wasi.allow_listen.iter().any(NetworkRule::is_by_name) {
            return Err(
                "--allow-listen takes an address, such as 127.0.0.1:8080, and not a name".into()
            );
        }
        if let Some(name) = clash(&self.directories, |directory| &directory.guest) {
            return Err(format!("two different directories have the guest's name {name:?}"));
        }
        match clash(&self.preload, |(name, _)| name) {
            Some(name) => Err(format!("two different files are preloaded as {name:?}")),
            None => Ok(()),
        }
    }
}

/// A name under which one item would hide another.
fn clash<T: PartialEq>(items: &[T], name: fn(&T) -> &str) -> Option<&str> {
    let is_hidden =
        |item: &&T| items.iter().any(|other| name(other) == name(item) && other != *item);
    items.iter().find(is_hidden).map(name)
}
