//! Gathers the headers that a C++ source includes, so that a job holds all that it depends on.
//!
//! Each `#include` that names one of the caller's headers is resolved here and rewritten to a
//! flat name. The compiler gets those headers from memory, and no include folder. So an edited or
//! newly shadowing header changes the job, and a header that was overlooked is an error.

mod scan;

use crate::format::detect::clean_text;
use crate::{Error, Format, Result, Source, limits};
use bytes::Bytes;
use foldhash::HashMap;
use scan::{Mention, mentions};
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

pub const HEADER_PREFIX: &str = "gpujit_header_";

/// Where the caller's headers are.
#[derive(Clone, Debug, Default)]
pub struct SearchPath {
    pub in_memory: BTreeMap<String, Bytes>,
    pub folders: Vec<PathBuf>,
}

#[derive(Clone, serde::Serialize)]
pub struct Gathered {
    pub source: Source,
    pub headers: Vec<Source>,
    /// The folders that the compiler must search itself, because a macro names a header.
    pub folders: Option<Vec<PathBuf>>,
    #[serde(skip)]
    pub files: Vec<PathBuf>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Origin {
    Memory(PathBuf),
    Disk(PathBuf),
}

pub fn gather(source: &Source, search: &SearchPath) -> Result<Gathered> {
    let format = source.format().unwrap_or(Format::Cuda);
    if let Some(name) = search.in_memory.keys().find(|name| {
        normalize(Path::new(name)).is_none_or(|path| path != Path::new(name))
            || name.contains(['\\', ':'])
    }) {
        return Err(Error::input(format!(
            "the header name `{name}` must be a plain relative path, with no `..`"
        )));
    }
    let root = source.path().map_or_else(
        || Origin::Memory(normalize(Path::new(source.name())).unwrap_or_default()),
        |path| Origin::Disk(path.to_owned()),
    );
    let mut walk = Walk {
        search,
        queue: vec![(root, source.shared_bytes())],
        numbers: HashMap::default(),
        computed: false,
    };
    let mut texts = Vec::new();
    while let Some((origin, text)) = walk.queue.get(texts.len()).cloned() {
        limits::check(texts.len() as u64, limits::ENTRIES, "headers")?;
        texts.push(walk.rewrite(&origin, &text)?);
    }

    let on_disk = |(origin, _): &(Origin, Bytes)| {
        if let Origin::Disk(path) = origin { Some(path.clone()) } else { None }
    };
    let files = walk.queue.iter().skip(1).filter_map(on_disk).collect();
    if walk.computed {
        let own_folder =
            source.path().and_then(Path::parent).map(|folder| Path::new(".").join(folder));
        let folders = own_folder
            .iter()
            .chain(&search.folders)
            .map(|folder| std::path::absolute(folder).unwrap_or(folder.clone()))
            .collect();
        let headers = search
            .in_memory
            .iter()
            .map(|(name, text)| Source::of(format, name, text.clone()))
            .collect();
        return Ok(Gathered { source: source.clone(), headers, folders: Some(folders), files });
    }
    let mut texts = texts.into_iter();
    let main = Source::of(format, source.name(), texts.next().unwrap_or_default());
    let header = |(number, (text, (origin, _))): (usize, (Vec<u8>, &(Origin, Bytes)))| {
        let (Origin::Memory(path) | Origin::Disk(path)) = origin;
        Source::of(
            format,
            flat_name(number),
            [line_marker(&path.to_string_lossy()).as_bytes(), &text, b"\n"].concat(),
        )
    };
    Ok(Gathered {
        source: main,
        headers: (1..).zip(texts.zip(&walk.queue[1..])).map(header).collect(),
        folders: None,
        files,
    })
}

/// Makes messages and `__FILE__` use this name.
pub fn line_marker(name: &str) -> String {
    format!(
        "#line 1 \"{}\"\n",
        name.replace('\\', "\\\\").replace('"', "\\\"").replace(['\n', '\r'], " ")
    )
}

fn flat_name(number: usize) -> String {
    format!("{HEADER_PREFIX}{number}.h")
}

/// A relative path without `.` and `..`. `None` if it leaves its root.
fn normalize(path: &Path) -> Option<PathBuf> {
    path.components().try_fold(PathBuf::new(), |mut result, component| match component {
        Component::Normal(name) => Some(result.join(name)),
        Component::CurDir => Some(result),
        Component::ParentDir => result.pop().then_some(result),
        _ => None,
    })
}

struct Walk<'a> {
    search: &'a SearchPath,
    /// The source, and then each header as it was found.
    queue: Vec<(Origin, Bytes)>,
    /// Two paths to one file are one header, which `#pragma once` counts on.
    numbers: HashMap<Origin, usize>,
    computed: bool,
}

impl Walk<'_> {
    fn rewrite(&mut self, origin: &Origin, text: &[u8]) -> Result<Vec<u8>> {
        let (mentions, computed) = mentions(text);
        self.computed |= computed;
        let (mut result, mut copied) = (Vec::with_capacity(text.len()), 0);
        for Mention { range, next } in mentions {
            let name = String::from_utf8_lossy(&text[range.start + 1..range.end - 1]);
            if let Some(found) =
                self.resolve(origin, Path::new(&*name), text[range.start] == b'"' && !next, next)
            {
                let head = String::from_utf8_lossy(&text[copied..range.start]);
                match head.trim_end_matches([' ', '\t', '(']).strip_suffix("_next").filter(|_| next)
                {
                    Some(before) => result
                        .extend([before, &head[before.len() + "_next".len()..]].concat().bytes()),
                    None => result.extend(&text[copied..range.start]),
                }
                result.extend(format!("\"{}\"", flat_name(self.number(found)?)).bytes());
                copied = range.end;
            } else if !name.contains('>') {
                // In quotes, NVRTC would look for it beside the source, where no key would see it.
                result.extend([&text[copied..range.start], b"<", name.as_bytes(), b">"].concat());
                copied = range.end;
            }
        }
        result.extend(&text[copied..]);
        Ok(result)
    }

    fn resolve(&self, from: &Origin, name: &Path, look_beside: bool, next: bool) -> Option<Origin> {
        let in_memory = |path: &Path| {
            normalize(path).filter(|path| self.memory_text(path).is_some()).map(Origin::Memory)
        };
        let on_disk = |path: PathBuf| path.is_file().then_some(Origin::Disk(path));
        let beside = match from {
            _ if !look_beside => None,
            Origin::Memory(path) => in_memory(&path.with_file_name("").join(name)),
            Origin::Disk(path) => on_disk(path.with_file_name("").join(name)),
        };
        let searched = in_memory(name)
            .into_iter()
            .chain(self.search.folders.iter().filter_map(|folder| on_disk(folder.join(name))));
        let mut candidates = beside
            .into_iter()
            .chain(searched)
            .chain(name.is_absolute().then(|| on_disk(name.to_owned())).flatten());
        if next {
            candidates.skip_while(|candidate| candidate != from).nth(1)
        } else {
            candidates.next()
        }
    }

    fn memory_text(&self, path: &Path) -> Option<Bytes> {
        self.search.in_memory.get(&path.to_string_lossy().replace('\\', "/")).cloned()
    }

    fn number(&mut self, origin: Origin) -> Result<usize> {
        let identity = match &origin {
            Origin::Disk(path) => {
                Origin::Disk(path.canonicalize().map_err(|error| Error::io(path, error))?)
            }
            memory => memory.clone(),
        };
        if let Some(number) = self.numbers.get(&identity) {
            return Ok(*number);
        }
        let (path, text) = match &origin {
            Origin::Disk(path) => (path, clean_text(crate::files::read(path)?.into())),
            Origin::Memory(path) => (path, self.memory_text(path).unwrap_or_default()),
        };
        if !text.trim_ascii().is_empty() {
            Source::of(Format::Cuda, path.to_string_lossy(), text.clone()).usable_format()?;
        }
        self.numbers.insert(identity, self.queue.len());
        self.queue.push((origin, text));
        Ok(self.queue.len() - 1)
    }
}
