//! The cache in memory and on disk.

use crate::common::*;
use gpujit::{Contraction, DebugInfo, Engine, Format, Program, Source, Specialization, Tool};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// A new engine has only the disk, as a new process would.
fn cached(folder: impl AsRef<Path>) -> Engine {
    builder().cache_dir(folder.as_ref()).build()
}

fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let all =
        fs::read_dir(folder.as_ref().join("entries")).unwrap().map(|item| item.unwrap().path());
    all.filter(|path| path.extension().is_some_and(|extension| extension == "gpujit-entry"))
        .collect()
}

fn compiles(program: &Program) -> usize {
    count(&stages_run(|| compile(program)).1, "compile")
}

#[test]
fn a_hit_is_the_same_module_and_runs_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let program = case("symbol_names.ll", "sm_90").flag("nvjitlink", "-verbose");
    let first = cached(&folder);
    let miss = compile(&program.clone().engine(&first));
    for engine in [first, cached(&folder)] {
        let (hit, stages) = stages_run(|| compile(&program.clone().engine(&engine)));
        assert_eq!(stages, [""; 0]);
        assert_eq!(
            (hit.images(), hit.log(), hit.symbol("ns.step"), hit.dependencies()),
            (miss.images(), miss.log(), miss.symbol("ns.step"), miss.dependencies())
        );
        assert!(!hit.log().is_empty());
    }
}

#[test]
fn an_edit_recompiles_little_else() {
    for (target, convention) in [("sm_90", "ptx_kernel"), ("gfx90a", "amdgpu_kernel")] {
        let folder = tempfile::tempdir().unwrap();
        let engine = cached(&folder);
        let build =
            |ir: String| program(ir.replace("ptx_kernel", convention), target).engine(&engine);
        let pieces = compiles(&build(many_kernels(60, None)));
        assert!(pieces >= 12, "{pieces}");
        assert_eq!(compiles(&build(many_kernels(60, Some(31)))), 1);
        assert!(compiles(&build(many_kernels(61, None))) <= 3);
        let reversed: String = many_kernels(60, None)
            .split_inclusive("}\n")
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
            .collect();
        assert_eq!(compiles(&build(reversed)), 0);
        assert!(
            bytes(&build(many_kernels(60, Some(7))))
                == bytes(&build(many_kernels(60, Some(7))).engine(crate::common::engine()))
        );
    }
}

#[test]
fn changing_any_ingredient_misses() {
    let folder = tempfile::tempdir().unwrap();
    let engine = cached(&folder);
    let ir = "declare float @__nv_sqrtf(float)\ndeclare float @two()
        define ptx_kernel void @k(ptr %p, float %x) { %t = call float @two()  %m = fmul float %t, %x  %r = call float @__nv_sqrtf(float %m)  store float %r, ptr %p  ret void }";
    let with = |ir: &str, two: &str, target: &str| {
        program(ir, target)
            .engine(&engine)
            .add_library(format!("define float @two() {{ ret float {two} }}"))
    };
    let base = with(ir, "2.0", "sm_90");
    let variants = [
        base.clone(),
        with(&ir.replace("fmul", "fadd"), "2.0", "sm_90"),
        with(ir, "3.0", "sm_90"),
        with(ir, "2.0", "sm_90a"),
        base.clone().backend("llvm"),
        base.clone().emit(Format::LtoIr),
        base.clone().opt_level(0),
        base.clone().debug_info(DebugInfo::Lines),
        base.clone().flush_to_zero(true),
        base.clone().precise_division(false),
        base.clone().precise_sqrt(false),
        base.clone().contraction(Contraction::On),
        base.clone().max_registers(32),
        base.clone().launch_bounds(64, None),
        base.clone().flag("nvvm", "-jump-table-density=50"),
        base.clone().specialize("k", Specialization::new().arg("x", 1.0_f32)),
        base.clone().engine(
            &builder()
                .cuda_root(gpujit_testkit::tools::cuda("13.5"))
                .cache_dir(folder.path())
                .build(),
        ),
    ];
    for (index, variant) in variants.iter().enumerate() {
        assert_eq!([compiles(variant), compiles(variant)], [1, 0], "variant {index}");
    }

    // A tool's file counts, even if its size, time and reported version stay.
    let copy = folder.path().join("libdevice.10.bc");
    fs::copy(engine.locate(Tool::Libdevice).unwrap(), &copy).unwrap();
    let with_copy = || {
        compiles(
            &base
                .clone()
                .engine(&builder().cache_dir(folder.path()).tool(Tool::Libdevice, &copy).build()),
        )
    };
    assert_eq!([with_copy(), with_copy()], [1, 0]);
    let modified = copy.metadata().unwrap().modified().unwrap();
    fs::write(&copy, fs::read(&copy).unwrap()).unwrap();
    fs::File::open(&copy).unwrap().set_modified(modified).unwrap();
    assert_eq!(with_copy(), 1);
}

#[test]
fn a_damaged_entry_is_a_miss() {
    let damages: [fn(Vec<u8>) -> Vec<u8>; 4] = [
        |entry| entry[..entry.len() / 2].to_vec(),
        |_| Vec::new(),
        |entry| [&entry[..entry.len() - 1], &[!entry[entry.len() - 1]]].concat(),
        |entry| [&entry[..7], &[99], &entry[8..]].concat(),
    ];
    let (folder, expected) = (tempfile::tempdir().unwrap(), bytes(&program(STORE, "sm_90")));
    let build = || stages_run(|| bytes(&program(STORE, "sm_90").engine(&cached(&folder))));
    build();
    for damage in damages {
        entries(&folder)
            .iter()
            .for_each(|path| fs::write(path, damage(fs::read(path).unwrap())).unwrap());
        let (cubin, stages) = build();
        assert!(cubin == expected && count(&stages, "compile") == 1);
        assert_eq!(build().1, [""; 0], "the entry was not replaced");
    }
    // A whole entry under another's name is no better.
    let (paths, first) = (entries(&folder), fs::read(&entries(&folder)[0]).unwrap());
    paths[1..].iter().for_each(|path| fs::write(path, &first).unwrap());
    assert!(build().0 == expected);
}

#[test]
fn a_folder_that_cannot_be_used_is_a_miss() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("file"), "").unwrap();
    // Even root cannot write to these.
    for unusable in [folder.path().join("file"), "/proc/gpujit".into()] {
        assert_eq!(
            [0, 1].map(|_| compiles(&program(STORE, "sm_90").engine(&cached(&unusable)))),
            [1, 1]
        );
    }
}

#[test]
fn the_folder_is_private_or_unused() {
    let folder = tempfile::tempdir().unwrap();
    let (root, build) = (folder.path().join("new"), |root: &Path| {
        compiles(&program(STORE, "sm_90").engine(&cached(root)))
    });
    assert_eq!([build(&root), build(&root)], [1, 0]);
    assert_eq!(root.join("entries").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    fs::set_permissions(root.join("entries"), fs::Permissions::from_mode(0o777)).unwrap();
    assert_eq!(build(&root), 1);
    refusal(cached(&root).cache_stats(), &["not private"]);
}

#[test]
fn both_tiers_evict_the_least_recently_used() {
    const LIMIT: u64 = 100_000;
    let folder = tempfile::tempdir().unwrap();
    let kernel =
        |number: u32| program(Source::new("k", STORE.replace("42", &number.to_string())), "sm_90");
    for (memory, disk) in [(LIMIT, 0), (0, LIMIT)] {
        let engine = builder().cache_dir(folder.path()).cache_limits(memory, disk).build();
        for number in 1..=30 {
            compile(&kernel(number).engine(&engine));
            assert_eq!(compiles(&kernel(1).engine(&engine)), 0, "the one in use was evicted");
            assert!(engine.cache_stats().unwrap().is_none_or(|stats| stats.bytes <= LIMIT));
        }
        assert_eq!([30, 2].map(|number| compiles(&kernel(number).engine(&engine))), [0, 1]);
    }
}

#[test]
fn clearing_deletes_only_the_caches_own_files() {
    let folder = tempfile::tempdir().unwrap();
    let engine = cached(&folder);
    compile(&program(STORE, "sm_90").engine(&engine));
    let others = [folder.path().join("notes.txt"), folder.path().join("entries/notes.txt")];
    others.iter().for_each(|path| fs::write(path, "mine").unwrap());
    assert_eq!(engine.cache_stats().unwrap().unwrap().entries, entries(&folder).len());
    engine.clear_cache().unwrap();
    assert!(entries(&folder).is_empty() && others.iter().all(|path| path.exists()));
    assert_eq!(compiles(&program(STORE, "sm_90").engine(&engine)), 1);
}
