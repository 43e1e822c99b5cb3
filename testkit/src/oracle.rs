//! What the vendors' own tools say about our output.

use crate::tools::{cuda_program, llvm_program, run_text};
use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

/// Runs `command` with `bytes` as a file in its last argument, and returns what it prints.
#[track_caller]
pub fn on_file(command: &mut Command, bytes: &[u8]) -> String {
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, bytes).expect("a written file");
    run_text(command.arg(file.path()))
}

/// The kernels that `cuobjdump` finds in a cubin or fatbin.
#[track_caller]
pub fn cubin_kernels(cubin: &[u8]) -> BTreeSet<String> {
    on_file(cuda_program("cuobjdump").arg("-symbols"), cubin)
        .lines()
        .filter(|line| line.contains("ENTRY "))
        .filter_map(|line| line.split_whitespace().last().map(str::to_owned))
        .collect()
}

/// The kernels that LLVM finds in bitcode.
#[track_caller]
pub fn ir_kernels(bitcode: &[u8]) -> BTreeSet<String> {
    on_file(llvm_program("llvm-dis").arg("-o=-"), bitcode)
        .lines()
        .filter(|line| line.starts_with("define") && line.contains("_kernel void @"))
        .filter_map(|line| Some(line.split_once('@')?.1.split_once('(')?.0.to_owned()))
        .collect()
}

/// A cubin's instructions, one a line, without NOPs.
#[track_caller]
pub fn sass(cubin: &[u8]) -> Vec<String> {
    instructions(&on_file(cuda_program("nvdisasm").arg("-c"), cubin))
}

/// Like [`sass`], for each function but the assembler's own helpers.
#[track_caller]
pub fn sass_by_kernel(cubin: &[u8]) -> BTreeMap<String, Vec<String>> {
    let listing = on_file(cuda_program("cuobjdump").arg("-sass"), cubin);
    let functions = listing.split("Function : ").skip(1).filter_map(|part| part.split_once('\n'));
    functions
        .filter(|(name, _)| !name.starts_with("__cuda"))
        .map(|(name, body)| (name.to_owned(), instructions(body)))
        .collect()
}

fn instructions(listing: &str) -> Vec<String> {
    listing
        .lines()
        .filter_map(|line| {
            Some(line.trim().strip_prefix("/*")?.split_once("*/")?.1.split("/*").next()?.trim())
        })
        .filter(|instruction| instruction.ends_with(';') && !instruction.starts_with("NOP"))
        .map(str::to_owned)
        .collect()
}

/// An AMD code object's instructions, one a line, without addresses and padding.
#[track_caller]
pub fn amd_instructions(code_object: &[u8]) -> Vec<String> {
    on_file(llvm_program("llvm-objdump").arg("-d"), code_object)
        .lines()
        .filter_map(|line| Some(line.strip_prefix('\t')?.split_once("//")?.0.trim()))
        .filter(|instruction| !matches!(*instruction, "s_nop 0" | "s_code_end"))
        .map(str::to_owned)
        .collect()
}

/// `llvm-readelf` with one option.
#[track_caller]
pub fn readelf(option: &str, elf: &[u8]) -> String {
    on_file(llvm_program("llvm-readelf").args(["-W", option]), elf)
}
