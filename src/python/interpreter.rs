//! The one Python process, and the pipes to it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Mutex;

use super::json;
use crate::error::{Error, OrFail, Result, error};
use crate::sync::locked;
use crate::system::Reader;
use crate::system::machine::is_windows;
use crate::system::places::Places;
use crate::value::{Map, map};

/// Where Python may be. The last is what RHEL 8 has for its own tools.
const PROGRAMS: [&str; 3] = match is_windows() {
    // There, `python3` is often only a link to the Store.
    true => ["py", "python", "python3"],
    false => ["python3", "python", "/usr/libexec/platform-python"],
};

/// The longest reply that is read.
const MAX_REPLY_BYTES: u64 = 64 << 20;

/// Loads the driver from the first line of input, so that nothing is written to disk or shown in argv.
/// The working directory, which may be anyone's, is first taken off the import path.
const BOOT: &str = "\
import sys
sys.path[:] = filter(None, sys.path)
if sys.version_info < (3, 6): sys.exit('Python 3.6 or later is needed')
import json, importlib.machinery
texts = json.loads(sys.stdin.buffer.readline().decode())
class Driver:
    def find_spec(self, name, *_): return importlib.machinery.ModuleSpec(name, self) if name in texts else None
    def create_module(self, _): return None
    def exec_module(self, module): exec(compile(texts[module.__name__], module.__name__, 'exec'), vars(module))
sys.meta_path.append(Driver())
import brine_main
brine_main.main()
";

static RUNNING: Mutex<Option<Interpreter>> = Mutex::new(None);

struct Interpreter {
    process: Child,
    output: BufReader<ChildStdout>,
}

/// Sends one message to this machine's Python, and gives its reply.
pub(crate) fn exchange(host: &Reader, message: Map) -> Result<Map> {
    let resumes = message.contains_key("resume");
    let line = json::encode(message)?;
    let mut running = locked(&RUNNING);
    let mut interpreter = match running.take() {
        Some(interpreter) => interpreter,
        None if resumes => return Err(error!("Python ended during another call")),
        None => Interpreter::start(host)?,
    };
    let reply = interpreter.ask(&line).map_err(|cause| interpreter.failure(&cause))?;
    *running = Some(interpreter);
    json::decode(reply.as_bytes())
}

/// Lets it end as it would with this process, so that the next run's modules start afresh.
pub(crate) fn end_interpreter() {
    if let Some(Interpreter { mut process, .. }) = locked(&RUNNING).take() {
        drop(process.stdin.take());
        let _ = std::thread::Builder::new().spawn(move || process.wait());
    }
}

impl Interpreter {
    fn start(host: &Reader) -> Result<Self> {
        let program = PROGRAMS.iter().find_map(|name| host.which(name)).ok_or_else(|| {
            error!("python3 is not installed")
                .hint("install it: on the controller for pillar, on the host for everything else")
        })?;
        let mut command = Command::new(&program);
        command.args(["-B", "-c", BOOT]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.env("BRINE_PYTHON_CACHE", Places::cache().unwrap_or_default().join("python"));
        let mut process = command.spawn().or_fail(|| format!("cannot start {program}"))?;
        let output = process.stdout.take().ok_or_else(|| error!("{program} has no output"))?;
        let mut interpreter = Self { process, output: BufReader::new(output) };
        let driver = json::encode(map! {
            "brine_wire" => include_str!("driver/brine_wire.py"),
            "brine_confine" => include_str!("driver/brine_confine.py"),
            "brine_salt" => include_str!("driver/brine_salt.py"),
            "brine_loader" => include_str!("driver/brine_loader.py"),
            "brine_borrow" => include_str!("driver/brine_borrow.py"),
            "brine_requests" => include_str!("driver/brine_requests.py"),
            "brine_main" => include_str!("driver/brine_main.py"),
        })?;
        interpreter.greet(&driver).map_err(|cause| interpreter.failure(&cause))?;
        Ok(interpreter)
    }

    /// Skips whatever a site's start-up scripts print before the driver says that it is ready.
    fn greet(&mut self, driver: &str) -> io::Result<()> {
        let mut line = self.ask(driver)?;
        while !line.trim_end().ends_with("ready") {
            line = self.read_line()?;
        }
        Ok(())
    }

    fn ask(&mut self, line: &str) -> io::Result<String> {
        let input = self.process.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(format!("{line}\n").as_bytes())?;
        self.read_line()
    }

    fn read_line(&mut self) -> io::Result<String> {
        let mut line = String::new();
        match (&mut self.output).take(MAX_REPLY_BYTES).read_line(&mut line)? as u64 {
            _ if line.ends_with('\n') => Ok(line),
            MAX_REPLY_BYTES => Err(io::ErrorKind::FileTooLarge.into()),
            _ => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }

    /// Ends the process, and says what became of it.
    fn failure(&mut self, cause: &io::Error) -> Error {
        // It has usually ended already.
        let _ = self.process.kill();
        let status = self.process.wait().map_or_else(|cause| cause.to_string(), |status| status.to_string());
        if cause.kind() == io::ErrorKind::FileTooLarge {
            return error!("Python gave more than {} MiB", MAX_REPLY_BYTES >> 20).hint("make it return less");
        }
        let said =
            self.process.stderr.take().and_then(|stderr| io::read_to_string(stderr).ok()).unwrap_or_default();
        error!("Python ended ({status})")
            .hint(said.lines().last().unwrap_or("look for a crash in the module"))
    }
}
