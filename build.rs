use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    // `include_dir!` notices a changed file, but not a new one.
    println!("cargo::rerun-if-changed=kernels");
    #[cfg(feature = "server")]
    pack_plotly()?;
    Ok(())
}

/// The plotly crate hands plotly.js out only as the first of two script elements. Taking it out
/// here, and packing it, keeps 5 MB out of the binary.
#[cfg(feature = "server")]
fn pack_plotly() -> Result<(), Box<dyn Error>> {
    use flate2::{Compression, write::GzEncoder};
    use std::{env, fs::File, io::Write, path::PathBuf};

    let elements = plotly::Plot::offline_js_sources();
    let (script, _) = elements
        .split_once('>')
        .and_then(|(_, rest)| rest.split_once("</script>"))
        .ok_or("the plotly crate gives no script element")?;
    let path = PathBuf::from(env::var_os("OUT_DIR").ok_or("no OUT_DIR")?).join("plotly.js.gz");
    let mut packed = GzEncoder::new(File::create(path)?, Compression::default());
    packed.write_all(script.as_bytes())?;
    packed.finish()?;
    Ok(())
}
