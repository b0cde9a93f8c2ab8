//! Compiles the API without `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for embedded in ["assets", "themes", "keymaps"] {
        println!("cargo::rerun-if-changed={embedded}");
    }
    let mut compiler = protox::Compiler::new(["assets"])?;
    compiler.include_source_info(true).open_file("agents.proto")?;
    // For reflection.
    std::fs::write(
        format!("{}/descriptors.bin", std::env::var("OUT_DIR")?),
        compiler.encode_file_descriptor_set(),
    )?;
    tonic_prost_build::configure()
        .build_transport(false)
        .btree_map(".")
        .compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}
