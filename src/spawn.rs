//! How every child process starts.

use std::path::Path;
use std::process::Command;

const TUNABLES: &str = "GLIBC_TUNABLES";
/// A compiler takes much memory in small steps, and spends a tenth of its time on page faults.
/// These make glibc grow the heap in large steps and huge pages. Other C libraries ignore them.
const LARGE_HEAP_STEPS: &str = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x1000000:\
    glibc.malloc.mmap_threshold=0x2000000:glibc.malloc.trim_threshold=0x4000000";

pub fn command(executable: &Path) -> Command {
    let mut command = Command::new(executable);
    command.env(TUNABLES, std::env::var_os(TUNABLES).unwrap_or(LARGE_HEAP_STEPS.into()));
    command
}
