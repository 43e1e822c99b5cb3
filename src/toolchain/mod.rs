//! Finds the vendors' tools. Nothing here loads one, except to ask the system's loader last.

mod identity;
mod roots;
mod tools;

pub use identity::Identity;
pub use tools::Tool;

use crate::ffi::library;
use crate::memo::Memo;
use crate::{Error, Result, Vendor};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// What the user has said about where the tools are.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Locations {
    pub cuda_root: Option<PathBuf>,
    pub rocm_root: Option<PathBuf>,
    pub tools: Vec<(Tool, PathBuf)>,
}

impl Locations {
    /// Fills in the roots that the environment names.
    pub fn or_environment(self) -> Self {
        let named = |variables: [&str; 2]| {
            variables
                .into_iter()
                .filter_map(std::env::var_os)
                .find(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        Self {
            cuda_root: self.cuda_root.or_else(|| named(["CUDA_HOME", "CUDA_PATH"])),
            rocm_root: self.rocm_root.or_else(|| named(["ROCM_PATH", "HIP_PATH"])),
            tools: self.tools,
        }
    }
}

pub struct Toolchain {
    locations: Locations,
    identity: Identity,
    cuda_roots: OnceLock<Vec<PathBuf>>,
    paths: Memo<Tool, Result<PathBuf>>,
    identities: Memo<Tool, String>,
    files: Memo<PathBuf, Result<Bytes>>,
}

impl Toolchain {
    pub fn new(locations: Locations, identity: Identity) -> Self {
        Self {
            locations,
            identity,
            cuda_roots: OnceLock::new(),
            paths: Memo::default(),
            identities: Memo::default(),
            files: Memo::default(),
        }
    }

    pub fn path(&self, tool: Tool) -> Result<PathBuf> {
        self.paths.get(&tool, || self.search(tool))
    }

    /// A file that lies beside a tool's, or the tool's own, read once.
    pub fn read(&self, path: &Path) -> Result<Bytes> {
        self.files.get(&path.to_owned(), || crate::files::read(path).map(Bytes::from))
    }

    /// Text that changes whenever the file of one of the tools does, or one comes or goes.
    pub fn fingerprint(&self, tools: &[Tool]) -> String {
        let identify = |tool: Tool| {
            let files = self.path(tool).map(|path| tool.files(&path)).unwrap_or_default();
            format!(
                "{tool}={};",
                files.iter().map(|file| self.identity.of(file)).collect::<Vec<_>>().join(",")
            )
        };
        tools.iter().map(|tool| self.identities.get(tool, || identify(*tool))).collect()
    }

    fn search(&self, tool: Tool) -> Result<PathBuf> {
        let missing = |tried| Error::NotFound {
            tool: tool.to_string(),
            tried,
            remedy: tool.spec().remedy.to_owned(),
        };
        if let Some((_, path)) = self.locations.tools.iter().rev().find(|(named, _)| *named == tool)
        {
            return std::path::absolute(path)
                .ok()
                .filter(|path| path.is_file())
                .ok_or_else(|| missing(vec![path.display().to_string()]));
        }
        let (roots, named) = match tool.spec().vendor {
            Vendor::Nvidia => (self.cuda_roots().to_vec(), self.locations.cuda_root.is_some()),
            Vendor::Amd => (
                roots::rocm(self.locations.rocm_root.as_deref()),
                self.locations.rocm_root.is_some(),
            ),
        };
        // ptxas is optional, and another toolkit's would do more harm than none.
        let roots = &roots[..if tool == Tool::Ptxas { roots.len().min(1) } else { roots.len() }];
        let mut folders: Vec<PathBuf> = roots.iter().flat_map(|root| tool.folders(root)).collect();
        if tool == Tool::Lld {
            // ROCm does not always bring a linker, so a named root does not end this search.
            let own = if named { std::mem::take(&mut folders) } else { Vec::new() };
            folders = [own, roots::linker_folders(folders)].concat();
        }
        let loader_names = if named { &[] } else { tool.spec().loader_names };
        let found = folders
            .iter()
            .find_map(|folder| tool.find_in(folder))
            .or_else(|| loader_names.iter().find_map(|name| library::ask_loader(name)));
        found.ok_or_else(|| {
            let places = if tool == Tool::Lld { &folders } else { roots };
            let loader =
                loader_names.iter().map(|name| format!("{name}, through the system's loader"));
            missing(places.iter().map(|place| place.display().to_string()).chain(loader).collect())
        })
    }

    /// The most complete toolkit comes first, because parts of different releases do not mix well.
    fn cuda_roots(&self) -> &[PathBuf] {
        self.cuda_roots.get_or_init(|| {
            const PARTS: [Tool; 5] =
                [Tool::Nvvm, Tool::Libdevice, Tool::NvJitLink, Tool::Nvrtc, Tool::NvFatbin];
            let mut roots = roots::cuda(self.locations.cuda_root.as_deref());
            let lacks = |root: &Path, tool: Tool| {
                !tool.folders(root).iter().any(|folder| tool.find_in(folder).is_some())
            };
            roots.sort_by_cached_key(|root| PARTS.map(|tool| !root.is_dir() || lacks(root, tool)));
            roots
        })
    }
}
