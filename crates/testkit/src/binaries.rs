//! Finds the workspace's binaries, and makes sure that they are built from the current sources.
//!
//! `cargo test --package shortener` builds only that package's own binary, so `redirect-read` and
//! `shortener-write` would be whatever an earlier build left. The test kit therefore runs
//! `cargo build` itself. Comparing modification times with the dep-info file `NAME.d` beside each
//! binary would not do: `cargo test` neither writes nor updates that file.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// The prefixes of the variables with which Cargo describes a package to the program that it runs.
/// Some build scripts, such as `ring`'s, run again whenever one of them changes, so a nested Cargo
/// that inherited them would rebuild most of the workspace.
const PACKAGE_VARIABLES: [&str; 3] = ["CARGO_MANIFEST_", "CARGO_PKG_", "OUT_DIR"];

/// A command for one of the workspace's binaries, from the same build folder as the running
/// program. It does not inherit the developer's own `SHORTENER_*` variables.
///
/// If Cargo started the running program, the first call brings all the binaries up to date. A
/// program that was started directly, as `make bench` starts `loadtest`, gets the binaries beside
/// it as they are, so that a benchmark can measure an older build.
pub fn binary(name: &str) -> Command {
    static BUILD: LazyLock<Build> = LazyLock::new(|| {
        let build = Build::of(&env::current_exe().expect("the path of this program"));
        if let (Some(cargo), Some(package)) =
            (env::var_os("CARGO"), env::var_os("CARGO_MANIFEST_DIR"))
        {
            build.update(&cargo, package.as_ref());
        }
        build
    });
    let file = BUILD.folder.join(name);
    assert!(file.is_file(), "{} is missing; run `cargo build --workspace`", file.display());
    let mut command = Command::new(file);
    remove_variables(&mut command, &["SHORTENER_"]);
    command
}

/// Like [`binary`], but started by a shell that first runs `setup`, such as `ulimit -n 1024`.
pub fn binary_after(setup: &str, name: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!(r#"{setup} && exec "$0" "$@""#)]).arg(binary(name).get_program());
    remove_variables(&mut shell, &["SHORTENER_"]);
    shell
}

fn remove_variables(command: &mut Command, prefixes: &[&str]) {
    for (variable, _) in env::vars_os() {
        if prefixes.iter().any(|prefix| variable.to_string_lossy().starts_with(prefix)) {
            command.env_remove(variable);
        }
    }
}

/// The Cargo build that a program came from, as far as the program's path tells.
struct Build {
    /// The folder with the profile's binaries, such as `target/debug`.
    folder: PathBuf,
    /// Whether the program is a test, which Cargo keeps in the subfolder `deps`.
    is_test: bool,
}

impl Build {
    fn of(program: &Path) -> Self {
        let mut folder = program.parent().expect("a program is in a folder").to_owned();
        let is_test = folder.ends_with("deps");
        if is_test {
            folder.pop();
        }
        Self { folder, is_test }
    }

    /// Builds the binaries of the workspace that `package` belongs to. Cargo's progress goes to
    /// standard error, so that a long build does not look like a test that hangs.
    fn update(&self, cargo: &OsStr, package: &Path) {
        let mut command = Command::new(cargo);
        command.current_dir(package).args(["build", "--workspace", "--bins"]);
        // Asking for examples turns on the features of dev-dependencies, as `cargo test
        // --workspace` does, so nothing that it has built is built again.
        command.args(self.is_test.then_some("--examples"));
        command.arg("--profile").arg(self.profile());
        command.arg("--target-dir").arg(self.folder.with_file_name(""));
        remove_variables(&mut command, &PACKAGE_VARIABLES);
        let status = command.status().expect("Cargo starts");
        assert!(status.success(), "the binaries do not build; see `cargo build --workspace`");
    }

    fn profile(&self) -> &OsStr {
        let name = self.folder.file_name().expect("a folder named after a profile");
        if name == "debug" { OsStr::new("dev") } else { name }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::TempDir;

    use super::*;
    use crate::output_of;

    #[test]
    fn a_programs_path_gives_its_build_folder_and_profile() {
        for (program, folder, profile, is_test) in [
            ("/target/debug/deps/e2e-0123", "/target/debug", "dev", true),
            ("/target/release/deps/e2e-0123", "/target/release", "release", true),
            ("/target/dist/loadtest", "/target/dist", "dist", false),
        ] {
            let build = Build::of(Path::new(program));

            assert_eq!(build.folder, Path::new(folder));
            assert_eq!((build.profile(), build.is_test), (OsStr::new(profile), is_test));
        }
    }

    #[test]
    fn a_binary_is_rebuilt_after_an_edit_and_only_then() {
        let package = TempDir::new().unwrap();
        let write = |file, text: &str| fs::write(package.path().join(file), text).unwrap();
        let manifest = r#"
            package = { name = "server", edition = "2024" }
            bin = [{ name = "server", path = "main.rs" }]
            workspace = {}"#;
        write("Cargo.toml", manifest);
        let build = Build::of(&package.path().join("target/debug/deps/test"));
        let server = build.folder.join("server");
        let update = || {
            build.update(env!("CARGO").as_ref(), package.path());
            server.metadata().unwrap().modified().unwrap()
        };

        for version in ["old", "new"] {
            write("main.rs", &format!(r#"fn main() {{ print!("{version}") }}"#));
            let built_at = update();

            assert_eq!(output_of(&mut Command::new(&server)).unwrap(), version);
            assert_eq!(update(), built_at);
        }
    }
}
