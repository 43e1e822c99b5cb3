//! Messages with positions, read from the tools' logs.

/// One message of a tool's log.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How bad it is.
    pub severity: Severity,
    /// The source's name.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, where the tool gives one.
    pub column: Option<u32>,
    /// The text.
    pub message: String,
}

/// How bad a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Explains another message.
    Note,
    /// The compile went on.
    Warning,
    /// The compile failed.
    Error,
}

impl Diagnostic {
    pub(crate) fn parse_log(log: &str) -> Vec<Self> {
        let lines: Vec<&str> = log.lines().collect();
        let parse = |(index, line): (usize, &&str)| {
            clang_style(line)
                .or_else(|| ptxas_style(line))
                .or_else(|| nvidia_style(line, &lines[index + 1..]))
        };
        lines.iter().enumerate().filter_map(parse).collect()
    }

    /// `text` is `error: message`, or the like.
    fn new(file: &str, line: &str, column: Option<u32>, text: &str) -> Option<Self> {
        let (label, message) = text.split_once(':')?;
        let severity =
            match label.split_whitespace().find(|word| !matches!(*word, "catastrophic"))? {
                "error" | "fatal" => Severity::Error,
                "warning" => Severity::Warning,
                "note" | "remark" | "info" => Severity::Note,
                _ => return None,
            };
        let (file, message) = (file.trim().to_owned(), message.trim().to_owned());
        Some(Self { severity, file, line: line.parse().ok()?, column, message })
    }
}

/// `file:3:7: error: message`
fn clang_style(text: &str) -> Option<Diagnostic> {
    text.match_indices(": ").find_map(|(end, _)| {
        let (rest, column) = text[..end].rsplit_once(':')?;
        let (file, line) = rest.rsplit_once(':')?;
        Diagnostic::new(file, line, Some(column.parse().ok()?), &text[end + 2..])
    })
}

/// `ptxas file, line 3; fatal   : message`
fn ptxas_style(text: &str) -> Option<Diagnostic> {
    let (file, rest) = text.strip_prefix("ptxas ")?.split_once(", line ")?;
    let (line, rest) = rest.split_once("; ")?;
    Diagnostic::new(file, line, None, rest)
}

/// libNVVM's `file (3, 7): parse message`, and NVRTC's `file(3): error: message`, which is
/// followed by the source line and a caret, both indented by two.
fn nvidia_style(text: &str, following: &[&str]) -> Option<Diagnostic> {
    let (place, rest) = text.split_once("): ")?;
    let (file, position) = place.rsplit_once('(')?;
    if let Some((line, column)) = position.split_once(", ") {
        let rest = rest
            .strip_prefix("parse ")
            .map_or(rest.to_owned(), |message| format!("error: {message}"));
        return Diagnostic::new(
            file,
            line,
            Some(column.parse::<u32>().ok()?.checked_add(1)?),
            &rest,
        );
    }
    let caret =
        following.iter().take_while(|line| !line.is_empty()).find(|line| line.trim() == "^");
    let column = caret.and_then(|line| u32::try_from(line.find('^')?.checked_sub(1)?).ok());
    Diagnostic::new(file, position, column, rest)
}
