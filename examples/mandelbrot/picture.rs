//! Writes RGBA floats as a picture.

use std::error::Error;
use std::path::Path;

pub const WIDTH: u32 = 1024;
pub const HEIGHT: u32 = 512;

/// A DDS file if the name says so, and else a PNG.
pub fn save(path: &Path, pixels: &[f32]) -> Result<(), Box<dyn Error>> {
    let is_dds = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("dds"));
    Ok(std::fs::write(path, if is_dds { dds(pixels) } else { png(pixels)? })?)
}

fn png(pixels: &[f32]) -> Result<Vec<u8>, png::EncodingError> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, WIDTH, HEIGHT);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(
        &pixels.iter().map(|value| (value * 255.0).round() as u8).collect::<Vec<_>>(),
    )?;
    writer.finish()?;
    Ok(file)
}

fn dds(pixels: &[f32]) -> Vec<u8> {
    const HAS_CAPS_SIZE_PITCH_AND_FORMAT: u32 = 0x100f;
    const FOUR_CC: u32 = 4;
    const RGBA_32_BIT_FLOATS: u32 = 116;
    const TEXTURE: u32 = 0x1000;
    let mut header = [0_u32; 32];
    header[..6].copy_from_slice(&[
        u32::from_le_bytes(*b"DDS "),
        124,
        HAS_CAPS_SIZE_PITCH_AND_FORMAT,
        HEIGHT,
        WIDTH,
        16 * WIDTH,
    ]);
    header[19..22].copy_from_slice(&[32, FOUR_CC, RGBA_32_BIT_FLOATS]);
    header[27] = TEXTURE;
    header
        .into_iter()
        .chain(pixels.iter().map(|value| value.to_bits()))
        .flat_map(u32::to_le_bytes)
        .collect()
}
