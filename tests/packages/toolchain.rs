//! Builds, checks and runs a stack's program in each language, with the tools that `make` links into `.tools`.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::*;

/// A path in the checkout.
pub fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Runs a command that must succeed, and returns its standard output.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let program = command.get_program().to_owned();
    let output =
        command.output().unwrap_or_else(|error| panic!("{program:?}: {error}. `make test` installs the tools"));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{program:?} {:?} failed:\n{stdout}{stderr}", command.get_args());
    stdout
}

/// A project in a folder of its own, outside the checkout.
pub struct Project<'a> {
    pub stack: Stack,
    cloud: &'a Cloud,
}

impl<'a> Project<'a> {
    /// Holds a copy of `source`, and the `Pulumi.yaml` of the example in `language`.
    pub fn new(cloud: &'a Cloud, language: &str, source: &str) -> Self {
        let settings = fs::read_to_string(checkout(&format!("examples/{language}/Pulumi.yaml"))).unwrap();
        let project = Self { stack: Stack::new(cloud, &settings), cloud };
        project.copy(source);
        project
    }

    pub fn example(cloud: &'a Cloud, language: &str) -> Self {
        Self::new(cloud, language, &format!("examples/{language}/."))
    }

    pub fn copy(&self, source: &str) {
        succeed(self.tool("cp").arg("-R").arg(checkout(source)).arg("."));
    }

    /// A build tool. It keeps the user's environment, for the sake of its caches, and is cut off from the network.
    pub fn tool(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.stack.folder()).envs(self.cloud.containment());
        command.envs([("GOPROXY", "off"), ("GOWORK", "off"), ("CGO_ENABLED", "0"), ("PYTHONPATH", "site")]);
        for variable in ["PLUGIN_DOWNLOAD_URL", "NPM_PACKAGE", "GO_MODULE", "MAVEN_GROUP"] {
            command.env_remove(variable);
        }
        command
    }

    /// The command that `make sdks` runs, with `sdks/LANGUAGE` for its result.
    pub fn sdk_builder(&self, language: &str) -> Command {
        let mut command = self.tool(checkout("tools/build-sdks.sh"));
        command.args([PROVIDER, "sdks", language]);
        command
    }

    /// Unpacks the npm package that `sdk_builder` made. Its own dependencies are found one folder up.
    pub fn install_npm_package(&self) {
        fs::create_dir_all(self.stack.folder().join("node_modules/pulumi-mig")).unwrap();
        let package = format!("sdks/nodejs/pulumi-mig-{}.tgz", mig::VERSION);
        succeed(self.tool("tar").args(["-xzf", &package, "--strip-components=1", "-C", "node_modules/pulumi-mig"]));
    }

    /// Installs the wheel that `sdk_builder` made.
    pub fn install_wheel(&self) {
        let mut pip = self.tool(checkout(".tools/python/bin/pip"));
        pip.args(["install", "--no-index", "--no-deps", "--no-compile", "--disable-pip-version-check"]);
        succeed(pip.args(["--target=site", "--find-links=sdks/python", "pulumi-mig"]));
    }

    /// Puts Java's language host where the CLI would download it to.
    pub fn install_java_host(&self) {
        let folder = checkout(".tools/java-host").canonicalize().expect("Java's host is missing: run `make java`");
        let (_, version) = folder.to_str().unwrap().rsplit_once("-v").unwrap();
        let host = folder.join("pulumi-language-java");
        self.stack.run(&["plugin", "install", "language", "java", version, "--file", host.to_str().unwrap()]);
    }

    /// Type-checks and compiles `index.ts`.
    pub fn typescript_driver(&self) -> Driver<'_> {
        self.copy("tests/packages/drivers/driver.ts");
        self.copy("examples/typescript/tsconfig.json");
        succeed(self.tool("ln").arg("-s").arg(checkout(".tools/node/node_modules")).arg(".."));
        succeed(&mut self.tool(checkout(".tools/node/node_modules/.bin/tsc")));
        Driver { stack: &self.stack, program: "node".into(), arguments: &["bin/driver.js"] }
    }

    /// Type-checks `__main__.py`.
    pub fn check_python(&self, cache: &str) {
        let mut mypy = self.tool(checkout(".tools/python/bin/mypy"));
        mypy.arg("--config-file").arg(checkout("tests/packages/mypy.ini"));
        mypy.arg("--cache-dir").arg(Path::new(env!("CARGO_TARGET_TMPDIR")).join(cache));
        succeed(mypy.args(["__main__.py", "driver.py"]));
    }

    pub fn python_driver(&self) -> Driver<'_> {
        self.copy("tests/packages/drivers/driver.py");
        Driver { stack: &self.stack, program: checkout(".tools/python/bin/python"), arguments: &["driver.py"] }
    }

    /// Compiles `main.go` against `sdks/go`, with the versions that the CLI's module pins.
    pub fn go_driver(&self) -> Driver<'_> {
        const SDK: &str = "example.com/pulumi-mig/sdk/go";
        for file in ["tests/packages/drivers/driver_test.go", "tools/pulumi-cli/go.mod", "tools/pulumi-cli/go.sum"] {
            self.copy(file);
        }
        let edits = [format!("-require={SDK}@v{}", mig::VERSION), format!("-replace={SDK}=./sdks/go")];
        succeed(self.tool("go").args(["mod", "edit"]).args(edits));
        succeed(self.tool("go").args(["test", "-c", "-vet=off", "-ldflags=-s -w", "-o", "driver"]));
        Driver { stack: &self.stack, program: self.stack.folder().join("driver"), arguments: &[] }
    }
}

/// Runs a program under the real engine, through its language's Automation API.
pub struct Driver<'a> {
    stack: &'a Stack,
    program: PathBuf,
    arguments: &'static [&'static str],
}

impl Driver<'_> {
    /// `verb` is `up`, `destroy`, or `preview`, which fails if there is a change. Returns what the engine printed.
    #[track_caller]
    pub fn run(&self, verb: &str) -> String {
        succeed(&mut self.command(verb))
    }

    pub fn command(&self, verb: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.env_clear().envs(self.stack.environment.iter().cloned()).env("PYTHONPATH", "site");
        command.current_dir(self.stack.folder()).args(self.arguments).arg(verb);
        command
    }
}

/// The same verbs as a driver's, for a language whose host runs the program.
pub fn run_by_host(stack: &Stack, verb: &str) -> String {
    stack.run(&[verb, if verb == "preview" { "--expect-no-changes" } else { "--skip-preview" }])
}

/// Checks that the stack holds just `count` resources of `package`, and that destroying it leaves none in the cloud.
pub async fn assert_destroys(cloud: &Cloud, stack: &Stack, package: &str, count: usize, destroy: impl FnOnce()) {
    let state = stack.export();
    let resources = state["deployment"]["resources"].as_array().unwrap().iter();
    let own = resources.filter(|resource| resource["type"].as_str().unwrap().starts_with(package));
    let ids: Vec<_> = own.map(|resource| resource["id"].as_str().unwrap()).collect();
    assert_eq!(ids.len(), count, "{ids:?}");
    for id in &ids {
        assert!(cloud.get(id).await.is_object(), "{id} is in state only");
    }
    destroy();
    for id in &ids {
        assert!(cloud.get(id).await.is_null(), "{id} is left");
    }
}
