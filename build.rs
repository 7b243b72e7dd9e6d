//! Builds the helpers for each kind of host, and writes the tables of helpers and of code pages.

use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// A release build embeds each of these that is installed; other builds, only this machine's.
const TARGETS: &[&str] =
    &["x86_64-unknown-linux-musl", "aarch64-unknown-linux-musl", "x86_64-pc-windows-gnu"];

/// A linker script. The helper aborts on a panic, and the tables for unwinding would be a seventh of it.
const WITHOUT_UNWINDING: &str =
    "SECTIONS { /DISCARD/ : { *(EXCLUDE_FILE(*crtbegin*.o *crtend*.o) .eh_frame) } } INSERT AFTER .text;";

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("code_pages.rs"), code_pages())?;
    fs::write(out.join("families.rs"), families()?)?;
    // The nested build runs this script too.
    if env::var_os("CARGO_FEATURE_CONTROLLER").is_none() {
        return Ok(());
    }
    let release = env::var("PROFILE")? == "release";
    let targets = chosen_targets(release)?;
    if !targets.is_empty() {
        watch_sources()?;
    }
    let helpers = build(&targets, release, &out.join("helpers"))?;
    let rows = std::thread::scope(|scope| {
        let rows = helpers.iter().map(|built| scope.spawn(move || row(built, release)));
        Vec::from_iter(rows)
            .into_iter()
            .map(|row| row.join().map_err(|_| "packing failed")?)
            .collect::<Result<String>>()
    });
    Ok(fs::write(out.join("helpers.rs"), format!("&[\n{}]\n", rows?))?)
}

struct Built<'a> {
    target: &'a str,
    is_basic: bool,
    path: PathBuf,
}

/// Packs a helper, and gives its row of the table.
fn row(Built { target, is_basic, path: built }: &Built, release: bool) -> Result<String> {
    let built = &if target.contains("windows") { signed(built)? } else { built.clone() };
    let binary = fs::read(built)?;
    let mut gzip =
        GzEncoder::new(Vec::new(), if release { Compression::best() } else { Compression::fast() });
    gzip.write_all(&binary)?;
    let packed = built.with_extension("gz");
    fs::write(&packed, gzip.finish()?)?;
    let tighter = if target.contains("windows") { String::new() } else { pack_tighter(built, release)? };
    Ok(format!(
        "Helper {{ target: {target:?}, is_basic: {is_basic}, hash: {:?}, size: {}, gzip: include_bytes!({packed:?}), tighter: &[{tighter}] }},\n",
        hex::encode(&Sha256::digest(&binary)[..16]),
        binary.len(),
    ))
}

/// Has the program in `BRINE_SIGN_HELPER`, if one is named, sign a copy in place.
fn signed(helper: &Path) -> Result<PathBuf> {
    println!("cargo::rerun-if-env-changed=BRINE_SIGN_HELPER");
    let Some(signer) = env::var_os("BRINE_SIGN_HELPER").filter(|name| !name.is_empty()) else {
        return Ok(helper.into());
    };
    let copy = helper.with_extension("signed.exe");
    fs::copy(helper, &copy)?;
    if !Command::new(signer).arg(&copy).status()?.success() || fs::read(&copy)? == fs::read(helper)? {
        return Err("the program in BRINE_SIGN_HELPER has not signed the helper".into());
    }
    Ok(copy)
}

/// A row for each module that the registry of states declares. rustfmt would not find modules that a macro declared.
fn families() -> Result<String> {
    const REGISTRY: &str = "src/states/mod.rs";
    println!("cargo::rerun-if-changed={REGISTRY}");
    let registry = fs::read_to_string(REGISTRY)?;
    let names = registry
        .lines()
        .take_while(|line| *line != "// Not a family.")
        .filter_map(|line| line.trim_start_matches("pub(crate) ").strip_prefix("mod ")?.strip_suffix(';'));
    Ok(format!("&[{}]", names.map(|name| format!("&{name}::FAMILY, ")).collect::<String>()))
}

/// Rows of `Helper::tighter`, made by those of the programs that this machine has.
fn pack_tighter(helper: &Path, release: bool) -> Result<String> {
    // zstd comes first because it unpacks several times as fast. BusyBox's xz may know no other check than CRC32.
    let packers: &[(&str, &[&str])] =
        if release { &[("zstd", &["-19"]), ("xz", &["-6", "--check=crc32"])] } else { &[("zstd", &["-1"])] };
    let mut rows = String::new();
    for (program, level) in packers {
        match Command::new(program).args(*level).arg("--stdout").arg(helper).output() {
            Ok(output) if output.status.success() => {
                let packed = helper.with_extension(program);
                fs::write(&packed, output.stdout)?;
                rows += &format!("({program:?}, include_bytes!({packed:?})),");
            }
            _ if release => println!("cargo::warning=install {program} to make the upload to hosts smaller"),
            _ => {}
        }
    }
    Ok(rows)
}

/// The upper half of each single-byte code page. Linking encoding_rs itself would bring in its CJK tables too.
fn code_pages() -> String {
    let numbered = |prefix, numbers: &[u32]| Vec::from_iter(numbers.iter().map(|it| format!("{prefix}{it}")));
    let labels = [
        numbered("cp", &[866, 1250, 1251, 1252, 1253, 1254, 1255, 1256, 1257, 1258]),
        numbered("iso8859", &[2, 3, 4, 5, 6, 7, 8, 10, 13, 14, 15]),
        ["koi8-r", "koi8-u"].map(String::from).into(),
    ];
    let upper: Vec<u8> = (128..=255).collect();
    let rows = labels.iter().flatten().filter_map(|label| {
        let page = encoding_rs::Encoding::for_label(label.as_bytes())?;
        // The web fills the gaps of Windows' pages with control characters; Python leaves them undefined.
        let is_gap = |letter: char| letter.is_control() && label.starts_with("cp");
        let letters = page.decode_without_bom_handling(&upper).0.replace(is_gap, "\u{fffd}");
        Some(format!("({:?}, \"{}\"),\n", label.replace('-', ""), letters.escape_default()))
    });
    format!("&[\n{}]\n", rows.collect::<String>())
}

fn chosen_targets(release: bool) -> Result<Vec<String>> {
    println!("cargo::rerun-if-env-changed=BRINE_HELPERS");
    println!("cargo::rerun-if-env-changed=RUSTC_WORKSPACE_WRAPPER");
    if env::var("RUSTC_WORKSPACE_WRAPPER").is_ok_and(|wrapper| wrapper.contains("clippy")) {
        return Ok(Vec::new());
    }
    let asked = env::var("BRINE_HELPERS").unwrap_or_default();
    if !asked.trim().is_empty() {
        let names = asked.split(',').map(str::trim).filter(|name| !["", "none"].contains(name));
        return Ok(names.map(String::from).collect());
    }
    let host = env::var("HOST")?;
    let mut targets = Vec::new();
    let is_linux = host.contains("-linux-");
    let is_usual =
        |target: &str| if is_linux { is_native(target, &host) } else { target.contains("-linux-") };
    for target in TARGETS.iter().filter(|target| release || is_usual(target)) {
        if is_installed(target)? && has_linker(target, &host) {
            targets.push((*target).to_owned());
        } else if release {
            println!("cargo::warning=no helper for {target}; to have it, run scripts/add-targets {target}");
        }
    }
    if is_linux && !targets.iter().any(|target| is_native(target, &host)) {
        targets.push(host);
    } else if !is_linux && !targets.iter().any(|target| target == TARGETS[0]) {
        let (intel, arm) = (TARGETS[0], TARGETS[1]);
        println!("cargo::error=brine would reach no Linux host. First run: rustup target add {intel} {arm}");
        return Ok(Vec::new());
    }
    Ok(targets)
}

fn is_native(target: &str, host: &str) -> bool {
    cpu(target) == cpu(host) && target.contains("-linux-") && host.contains("-linux-")
}

/// Rust brings its own linker for every helper but a cross-built one for Windows.
fn has_linker(target: &str, host: &str) -> bool {
    !target.contains("windows")
        || host.contains("windows")
        || Command::new("x86_64-w64-mingw32-gcc").arg("--version").output().is_ok()
}

fn cpu(target: &str) -> Option<&str> {
    target.split('-').next()
}

fn rustlib() -> Result<PathBuf> {
    let sysroot = Command::new(env::var("RUSTC")?).args(["--print", "sysroot"]).output()?.stdout;
    Ok(Path::new(String::from_utf8(sysroot)?.trim()).join("lib/rustlib"))
}

/// If the target is missing, also asks to be run again when the toolchain gains one.
fn is_installed(target: &str) -> Result<bool> {
    let rustlib = rustlib()?;
    let installed = rustlib.join(target).join("lib").is_dir();
    if !installed {
        println!("cargo::rerun-if-changed={}", rustlib.display());
    }
    Ok(installed)
}

fn watch_sources() -> Result<()> {
    println!("cargo::rerun-if-changed=Cargo.toml");
    println!("cargo::rerun-if-changed=Cargo.lock");
    let layers = fs::read_to_string("src/lib.rs")?;
    for entry in fs::read_dir("src")? {
        let path = entry?.path();
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let is_controller_only = layers.split("\n\n").any(|declaration| {
            declaration.contains(r#"feature = "controller""#)
                && declaration.ends_with(&format!("mod {name};"))
        });
        if !is_controller_only {
            println!("cargo::rerun-if-changed={}", path.display());
        }
    }
    Ok(())
}

/// Runs Cargo on this same package, once for all targets so that their work overlaps.
fn build<'a>(targets: &'a [String], release: bool, directory: &Path) -> Result<Vec<Built<'a>>> {
    let profile = if release { "helper" } else { "helper-dev" };
    let mut cargo = Command::new(env::var("CARGO")?);
    let outer_settings = [
        "CARGO_FEATURE_",
        "CARGO_CFG_",
        "CARGO_PROFILE_",
        "CARGO_ENCODED_RUSTFLAGS",
        "RUSTFLAGS",
        "RUSTC_WORKSPACE_WRAPPER",
    ];
    for (name, _) in env::vars_os() {
        if outer_settings.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    cargo
        .env("CARGO_BUILD_BUILD_DIR", directory)
        .args(["build", "--locked", "--no-default-features", "--features=helper", "--bins"])
        .args(["--profile", profile, "--target-dir"])
        .arg(directory);
    let mut helpers = Vec::new();
    for target in targets {
        let flags = flags(target, release, &directory.with_extension("ld"))?;
        cargo.args(["--target", target, "--config", &format!("target.{target}.rustflags={flags:?}")]);
        let editions: &[_] = match target.contains("windows") {
            true => &[("brine-helper.exe", false)],
            false => &[("brine-helper", false), ("brine-helper-basic", true)],
        };
        helpers.extend(editions.iter().map(|&(name, is_basic)| Built {
            target,
            is_basic,
            path: directory.join(target).join(profile).join(name),
        }));
    }
    if !targets.is_empty() && !cargo.status()?.success() {
        return Err(format!("could not build the helper for {}", targets.join(", ")).into());
    }
    Ok(helpers)
}

/// The symbol in Rust's library that prints a backtrace after a panic. It would bring along a reader of debugging
/// information, which is a twelfth of the basic helper and finds none there. The panic aborts a moment later anyway.
fn backtrace_printer(target: &str) -> Result<Option<String>> {
    let libraries = fs::read_dir(rustlib()?.join(target).join("lib"))?.flatten().map(|entry| entry.path());
    let is_std = |path: &PathBuf| {
        path.to_string_lossy().contains("libstd-") && path.extension() == Some("rlib".as_ref())
    };
    let Some(library) = libraries.into_iter().find(is_std) else { return Ok(None) };
    let bytes = fs::read(library)?;
    let mut names = bytes.split(|byte| *byte == 0).filter_map(|name| str::from_utf8(name).ok());
    let is_printer = |name: &&str| {
        name.starts_with("_RNvX") && name.contains("16DisplayBacktrace") && name.ends_with("7Display3fmt")
    };
    Ok(names.find(is_printer).map(String::from))
}

fn flags(target: &str, release: bool, script: &Path) -> Result<Vec<String>> {
    // Rust's own linker is quick, and spares a cross compiler; musl targets are static already.
    let mut flags = match target.ends_with("musl") {
        true => vec!["-Clinker=rust-lld".into()],
        false => vec!["-Ctarget-feature=+crt-static".into()],
    };
    if release && target.ends_with("musl") {
        fs::write(script, WITHOUT_UNWINDING)?;
        flags.push(format!("-Clink-arg=-T{}", script.display()));
        flags.extend(backtrace_printer(target)?.map(|name| format!("-Clink-arg=--defsym={name}=abort")));
        // A fixed address needs no relocations, and equal functions need one copy.
        flags.extend(["-Crelocation-model=static", "-Clink-arg=--icf=all"].map(String::from));
    }
    Ok(flags)
}
