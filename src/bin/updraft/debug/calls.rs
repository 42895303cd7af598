//! `--trace-wasm`: a line where a function begins and one where it returns, found by stepping.

use std::collections::HashMap;
use std::thread::{self, ThreadId};

use updraft::Module;
use updraft::diagnostics::{self, Pause, Reason, Value};
use wasmparser::Operator;

use super::program::{Program, operators};
use crate::output;

const DEEPEST_INDENT: usize = 60;

#[derive(Default)]
pub struct CallTracer {
    /// By module and function.
    outlines: HashMap<(usize, u32), Outline>,
    /// The height and the depth of the frames that were last seen.
    stacks: HashMap<ThreadId, Vec<(usize, usize)>>,
}

struct Outline {
    name: String,
    entry: Option<u64>,
    exits: HashMap<u64, Exit>,
}

/// When an operator leaves its function.
enum Exit {
    Always,
    TailCall,
    /// If the top operand, which is no result, is the index of a `true`. The last stands for all higher ones.
    Chosen(Vec<bool>),
    IfNotNull,
}

impl Outline {
    fn new(module: &Module, function: u32) -> Self {
        let (mut exits, mut depth) = (HashMap::new(), 0);
        for (operator, offset) in operators(module, function) {
            match operator {
                Operator::Block { .. }
                | Operator::Loop { .. }
                | Operator::If { .. }
                | Operator::Try { .. }
                | Operator::TryTable { .. } => depth += 1,
                Operator::End | Operator::Delegate { .. } if depth > 0 => depth -= 1,
                other => exits.extend(Exit::of(other, depth).map(|exit| (offset, exit))),
            }
        }
        let name = diagnostics::function_name(module, function)
            .map(|name| output::name(&diagnostics::demangle(name)).into_owned());
        let entry = operators(module, function).next().map(|(_, offset)| offset);
        Self { name: name.unwrap_or_else(|| format!("function {function}")), entry, exits }
    }
}

impl Exit {
    fn of(operator: Operator<'_>, depth: u32) -> Option<Self> {
        Some(match operator {
            Operator::End | Operator::Return => Self::Always,
            Operator::ReturnCall { .. }
            | Operator::ReturnCallIndirect { .. }
            | Operator::ReturnCallRef { .. } => Self::TailCall,
            Operator::Br { relative_depth } if relative_depth == depth => Self::Always,
            Operator::BrIf { relative_depth } if relative_depth == depth => {
                Self::Chosen(vec![false, true])
            }
            Operator::BrOnNull { relative_depth } if relative_depth == depth => {
                Self::Chosen(vec![true, false])
            }
            Operator::BrOnNonNull { relative_depth } if relative_depth == depth => Self::IfNotNull,
            Operator::BrTable { targets } => Self::Chosen(
                targets
                    .targets()
                    .flatten()
                    .chain([targets.default()])
                    .map(|target| target == depth)
                    .collect(),
            ),
            _ => return None,
        })
    }

    /// The operands that end with the results, if the function returns now.
    fn leaves<'a>(&self, operands: &'a [Value]) -> Option<&'a [Value]> {
        match self {
            Self::Always | Self::TailCall => Some(operands),
            Self::IfNotNull => (operands.last()?.bits() != 0).then_some(operands),
            Self::Chosen(choices) => {
                let (top, below) = operands.split_last()?;
                choices.get(top.bits() as usize).or(choices.last())?.then_some(below)
            }
        }
    }
}

impl CallTracer {
    pub fn paused(&mut self, program: &Program, pause: &Pause<'_>) {
        let Some(frame) = pause.frames().next().filter(|_| pause.reason() == Reason::Step) else {
            return;
        };
        let Some((number, module)) = program.module_of(&frame) else { return };
        let (function, offset) = (frame.func_index(), frame.module_offset());
        let outline = self
            .outlines
            .entry((number, function))
            .or_insert_with(|| Outline::new(&module, function));
        let (is_entry, exit) = (outline.entry == Some(offset), outline.exits.get(&offset));
        if !is_entry && exit.is_none() {
            return;
        }

        let (Some(locals), Some(operands)) = (pause.locals(0), pause.operands(0)) else { return };
        let depth = depth_of(pause, self.stacks.entry(thread::current().id()).or_default());
        let (params, results) = diagnostics::arity(&module, function);
        let list =
            |values: &[Value]| values.iter().map(Value::to_string).collect::<Vec<_>>().join(", ");
        let print = |text: &str| {
            output::line(format_args!(
                "{depth:>4}:{:indent$}{text}",
                "",
                indent = depth.min(DEEPEST_INDENT)
            ));
        };
        if is_entry {
            print(&format!("{}({}) {{", outline.name, list(&locals[..params])));
        }
        match exit.and_then(|exit| Some((exit, exit.leaves(&operands)?))) {
            Some((Exit::TailCall, _)) => print("} -> tail call"),
            Some(_) if results == 0 => print("}"),
            Some((_, operands)) => {
                print(&format!("}} -> {}", list(&operands[operands.len() - results..])))
            }
            None => {}
        }
    }
}

/// Counting the frames each time would take a deep recursion quadratic time.
fn depth_of(pause: &Pause<'_>, stack: &mut Vec<(usize, usize)>) -> usize {
    let height = pause.height(0);
    stack.truncate(stack.partition_point(|&(outer, _)| outer < height));
    let callers = stack.last().map(|&(_, depth)| depth).filter(|&depth| depth > DEEPEST_INDENT);
    let depth = callers.map_or_else(|| pause.depth(), |callers| callers + 1);
    stack.push((height, depth));
    depth
}
