//! Writes results to standard output, and progress, remarks and errors to standard error. Text is escaped, so that a
//! document cannot control the terminal.

use std::{
    io::{ErrorKind, Write},
    process::ExitCode,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

use console::{Style, style};
use factwarden_core::{
    Code, Error, Result,
    decision::{Action, Check, Decision, Verdict},
    document::State,
    error::Context,
};
use factwarden_retrieval::Progress;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

/// The exit status of a command. If several apply, the one declared last wins.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    #[default]
    Done,
    Held,
    Rejected,
    Failed,
}

impl Status {
    pub fn of(decision: &Decision) -> Self {
        let shadowed = matches!(decision.state, Some(State::Live | State::Checked)) && decision.action != Action::Drift;
        match decision.verdict {
            _ if decision.findings.iter().any(|finding| finding.check == Check::Error) => Self::Failed,
            _ if decision.publication_error.is_some() => Self::Failed,
            _ if shadowed => Self::Done,
            Verdict::Allow => Self::Done,
            Verdict::Hold | Verdict::Rollback => Self::Held,
            Verdict::Reject => Self::Rejected,
        }
    }

    pub fn unless(failed: bool) -> Self {
        if failed { Self::Failed } else { Self::Done }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(match status {
            Status::Done => 0,
            Status::Failed => 1,
            Status::Held => 3,
            Status::Rejected => 4,
        })
    }
}

/// Escapes control characters and text direction overrides.
fn inert(text: &str) -> String {
    let drives = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().map(|c| if drives(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Lines of human-readable output. All text is escaped as it is added.
#[derive(Default)]
pub struct Lines(Vec<String>);

impl Lines {
    pub fn line(mut self, text: impl AsRef<str>) -> Self {
        self.0.push(inert(text.as_ref()));
        self
    }

    pub fn lines(self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        texts.into_iter().fold(self, Self::line)
    }

    /// Adds a line that starts with a styled heading.
    pub fn headed(mut self, look: Style, head: impl AsRef<str>, text: impl AsRef<str>) -> Self {
        self.0.push(format!("{}{}", look.apply_to(inert(head.as_ref())), inert(text.as_ref())));
        self
    }

    pub fn field(self, name: &str, text: impl AsRef<str>) -> Self {
        self.headed(Style::new().dim(), format!("    {name:<13}"), text)
    }

    pub fn optional(self, name: &str, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        texts.into_iter().fold(self, |lines, text| lines.field(name, text))
    }
}

pub struct Terminal {
    pub json: bool,
    bars: MultiProgress,
    output_closed: AtomicBool,
    /// These are printed when the command ends, where they do not scroll out of sight.
    last_remarks: Mutex<Vec<String>>,
}

fn bar(bars: &MultiProgress, what: &str, total: u64) -> ProgressBar {
    let look = ProgressStyle::with_template("{msg:28} {bar:30} {percent:>3}%, {eta} left")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    bars.add(
        ProgressBar::new(total).with_style(look).with_message(what.to_owned()).with_finish(ProgressFinish::AndClear),
    )
}

impl Terminal {
    pub fn new(json: bool) -> Self {
        Self { json, bars: MultiProgress::new(), output_closed: AtomicBool::new(false), last_remarks: Mutex::default() }
    }

    pub fn bar(&self, what: &str, total: u64) -> ProgressBar {
        bar(&self.bars, what, total)
    }

    pub fn progress(&self) -> Progress {
        let (bars, shown) = (self.bars.clone(), Mutex::new(None::<ProgressBar>));
        Box::new(move |what, done, total| {
            let mut shown = shown.lock().unwrap_or_else(PoisonError::into_inner);
            shown.take_if(|bar| done >= total || bar.message() != what);
            if done < total && total > 8 {
                shown.get_or_insert_with(|| bar(&bars, what, total)).set_position(done);
            }
        })
    }

    fn write(&self, text: &str) -> Result<()> {
        let written = self.bars.suspend(|| writeln!(std::io::stdout(), "{text}"));
        if written.as_ref().is_err_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            self.output_closed.store(true, Ordering::Relaxed);
        }
        written.context(Code::Internal, "writing the output")
    }

    /// Whether a write failed because the reader of standard output has gone.
    pub fn is_output_closed(&self) -> bool {
        self.output_closed.load(Ordering::Relaxed)
    }

    pub fn write_json(&self, item: &impl Serialize) -> Result<()> {
        self.write(&serde_json::to_string(item).context(Code::Internal, "writing JSON")?)
    }

    /// Prints human-readable lines, or nothing with `--json`.
    pub fn say(&self, lines: Lines) -> Result<()> {
        if self.json || lines.0.is_empty() { Ok(()) } else { self.write(&lines.0.join("\n")) }
    }

    pub fn show<T: Serialize>(&self, item: &T, render: impl Fn(&T) -> Lines) -> Result<()> {
        if self.json { self.write_json(item) } else { self.say(render(item)) }
    }

    pub fn show_all<T: Serialize>(&self, items: &[T], render: impl Fn(&T) -> Lines) -> Result<Status> {
        items.iter().try_for_each(|item| self.show(item, &render)).map(|()| Status::Done)
    }

    /// Shows the items, or says `if_none` when there are none.
    pub fn show_list<T: Serialize>(&self, items: &[T], render: impl Fn(&T) -> Lines, if_none: &str) -> Result<Status> {
        if items.is_empty() {
            self.remark(if_none);
        }
        self.show_all(items, render)
    }

    pub fn remark(&self, text: impl AsRef<str>) {
        // There is nowhere left to report that standard error is closed.
        drop(self.bars.suspend(|| writeln!(std::io::stderr(), "{}", inert(text.as_ref()))));
    }

    /// Reports progress in a log, where no bar can be drawn.
    pub fn remark_unless_drawing(&self, text: impl AsRef<str>) {
        if self.bars.is_hidden() {
            self.remark(text);
        }
    }

    pub fn remark_at_end(&self, text: &str) {
        self.last_remarks.lock().unwrap_or_else(PoisonError::into_inner).push(text.to_owned());
    }

    pub fn finish(&self) {
        self.last_remarks.lock().unwrap_or_else(PoisonError::into_inner).drain(..).for_each(|text| self.remark(text));
    }

    pub fn error(&self, error: &Error) {
        let message = inert(&error.message.trim().replace('\n', "  "));
        drop(
            self.bars
                .suspend(|| writeln!(std::io::stderr(), "{} {message}", style("error:").red().bold().for_stderr())),
        );
    }
}
