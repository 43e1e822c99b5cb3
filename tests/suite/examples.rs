//! The examples, as far as they go without a GPU.

use gpujit::Module;
use gpujit_testkit::inputs::nvcc;
use gpujit_testkit::oracle::cubin_kernels;
use gpujit_testkit::tools::{example, project, run_text};
use std::process::Command;

fn without_gpu(name: &str) -> Command {
    let mut example = example(name);
    example.env("CUDA_VISIBLE_DEVICES", "");
    example
}

#[test]
fn mandelbrot_stops_after_the_link() {
    let folder = tempfile::tempdir().unwrap();
    let archive =
        nvcc(&project().join("examples/mandelbrot/library.cu"), &["-rdc=true", "-lib"], "a");
    for library in [vec![], vec!["--library".as_ref(), archive.as_os_str()]] {
        let saves = ["--save-ir", "k.ll", "--save-ptx", "k.ptx", "--save-cubin", "k.cubin"];
        let said =
            run_text(without_gpu("mandelbrot").args(library).args(saves).current_dir(&folder));
        assert!(
            said.contains("registers")
                && said.contains("  draw ")
                && said.contains("Stopping after the link: "),
            "{said}"
        );
        let read = |name| std::fs::read(folder.path().join(name)).unwrap();
        assert!(
            read("k.ll").starts_with(b"; ModuleID")
                && String::from_utf8(read("k.ptx")).unwrap().contains(".extern .func mandelbrot")
        );
        assert!(
            cubin_kernels(&read("k.cubin")).contains("draw")
                && !folder.path().join("mandelbrot.png").exists()
        );
    }
}

#[test]
fn the_array_compiler_emits_a_bundle() {
    let bundle = tempfile::Builder::new().suffix(".hipfb").tempfile().unwrap();
    let said =
        run_text(without_gpu("array_language").arg("tanh(a) * 2 + b / (1 + a)").arg(bundle.path()));
    assert!(said.contains("evaluate") && said.contains("4@0 8@8 8@16 8@24"), "{said}");
    assert_eq!(
        Module::open(&bundle).unwrap().image_for("gfx1101").unwrap().kernels()[0].parameters.len(),
        4
    );
}

#[test]
fn specialize_folds_its_values() {
    assert!(run_text(&mut without_gpu("specialize")).contains("modulus: 1 uses folded"));
}

#[test]
fn the_hip_executable_holds_nine_images_and_starts() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(
        run_text(example("hip_executable").arg(folder.path())).matches("AMD code object").count(),
        9
    );
    let said = run_text(&mut Command::new(folder.path().join("program")));
    assert!(said.contains("no AMD GPU") || said.contains("says 42"), "{said}");
}
