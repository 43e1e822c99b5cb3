//! The examples, to their end.

use gpujit_testkit::inputs::nvcc;
use gpujit_testkit::launch::words;
use gpujit_testkit::tools::{example, project, run_text};

fn mandelbrot_pixel(index: u32) -> [f32; 4] {
    let (re, im) = (
        ((index % 1024) as f32).mul_add(4.0 / 1024.0, -2.5),
        ((index / 1024) as f32).mul_add(2.0 / 512.0, -1.0),
    );
    let orbit = std::iter::successors(Some((0.0_f32, 0.0_f32)), |(x, y)| {
        Some((x.mul_add(*x, (-y).mul_add(*y, re)), (2.0 * x).mul_add(*y, im)))
    });
    let heat = orbit
        .take(256)
        .position(|(x, y)| x.mul_add(x, y * y) > 4.0)
        .map_or(0.0, |steps| (steps as f32 / 256.0).sqrt());
    [(2.0 * heat).min(1.0), heat * heat, heat, 1.0]
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_mandelbrot_picture_is_the_cpus_through_both_linkers() {
    let folder = tempfile::tempdir().unwrap();
    let expected: Vec<f32> = (0..1024 * 512).flat_map(mandelbrot_pixel).collect();
    let archive =
        nvcc(&project().join("examples/mandelbrot/library.cu"), &["-rdc=true", "-lib"], "a");
    for linker in ["nvjitlink", "driver"] {
        run_text(
            example("mandelbrot")
                .args(["out.dds", "--linker", linker, "--library"])
                .arg(&archive)
                .current_dir(&folder),
        );
        let dds = std::fs::read(folder.path().join("out.dds")).unwrap();
        assert!(
            words(&dds[128..]).into_iter().eq(expected.iter().map(|value| value.to_bits())),
            "{linker}"
        );

        run_text(example("mandelbrot").args(["out.png", "--linker", linker]).current_dir(&folder));
        let png = std::io::Cursor::new(std::fs::read(folder.path().join("out.png")).unwrap());
        let mut pixels = vec![0; expected.len()];
        png::Decoder::new(png).read_info().unwrap().next_frame(&mut pixels).unwrap();
        assert!(
            pixels.into_iter().eq(expected.iter().map(|value| (value * 255.0).round() as u8)),
            "{linker}"
        );
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_array_compiler_computes() {
    let said = run_text(example("array_language").arg("(a * a + b) / 4 - 1"));
    assert!(said.contains("[-1.0, -0.25, 1.0, 2.75, 5.0]"), "{said}");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_specialization_example_agrees_with_itself() {
    assert!(run_text(&mut example("specialize")).contains("times as fast"));
}
