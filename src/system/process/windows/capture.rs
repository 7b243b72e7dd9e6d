//! Feeding a child, collecting what it writes and waiting for it. Windows cannot poll a pipe, so each has a thread.

use std::io::{self, PipeReader, Read, Write};
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::process::Child;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;
use std::{mem, ptr, thread};

use windows_sys::Win32::Foundation::WAIT_TIMEOUT;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{INFINITE, WaitForSingleObject};

use crate::sync::locked;
use crate::system::machine::win32::checked;
use crate::system::process::Command;
use crate::system::process::output::{Captured, Kept, LINGER};

/// The least that a pipe holds without a reader.
const PIPE_BYTES: usize = 4096;

pub(super) struct Running {
    child: Child,
    kept: [Kept; 2],
    /// When to end the job that holds the child and all that it starts.
    deadline: Option<(Duration, OwnedHandle)>,
}

impl Running {
    pub fn new(mut child: Child, command: &Command) -> io::Result<Self> {
        let deadline = command.timeout.map(|limit| job_of(&child).map(|job| (limit, job))).transpose();
        let deadline = deadline.inspect_err(|_| drop(child.kill()))?;
        if let Some((mut pipe, input)) = child.stdin.take().zip(command.stdin.clone()) {
            // What fits is written now, since this process may end before a thread runs.
            let fits = input.len() <= PIPE_BYTES;
            // A command need not read its input.
            let mut feed = move || drop(pipe.write_all(&input));
            if fits { feed() } else { drop(thread::Builder::new().spawn(feed)?) }
        }
        Ok(Self { child, kept: Kept::for_both(command), deadline })
    }

    pub fn finish(mut self, pipes: [Option<PipeReader>; 2]) -> io::Result<Captured> {
        let streams = mem::take(&mut self.kept).map(|kept| Arc::new(Mutex::new(kept)));
        let (reading, all_read) = mpsc::channel::<()>();
        for (pipe, kept) in pipes.into_iter().zip(&streams) {
            let Some(mut pipe) = pipe else { continue };
            let (kept, reading) = (Arc::downgrade(kept), reading.clone());
            // It goes on draining the pipe for whatever the command left running.
            thread::Builder::new().spawn(move || {
                let mut buffer = vec![0; 1 << 16];
                while let Ok(length @ 1..) = pipe.read(&mut buffer) {
                    kept.upgrade().inspect(|kept| locked(kept).add(&buffer[..length]));
                }
                drop(reading);
            })?;
        }
        drop(reading);
        let timed_out = self.end_if_late()?;
        let code = self.child.wait()?.code().unwrap_or(1);
        let _ = all_read.recv_timeout(LINGER);
        let streams = streams.map(|kept| mem::take(&mut *locked(&kept)));
        Ok(Captured { code, streams, pid: self.child.id(), timed_out })
    }

    fn end_if_late(&self) -> io::Result<bool> {
        let Some((limit, job)) = &self.deadline else { return Ok(false) };
        let milliseconds = limit.as_millis().try_into().unwrap_or(INFINITE);
        // SAFETY: both handles are open.
        unsafe {
            let is_late = WaitForSingleObject(self.child.as_raw_handle(), milliseconds) == WAIT_TIMEOUT;
            if is_late {
                checked(TerminateJobObject(job.as_raw_handle(), 1))?;
            }
            Ok(is_late)
        }
    }
}

fn job_of(child: &Child) -> io::Result<OwnedHandle> {
    // SAFETY: the new handle is ours alone, and the child's is open.
    unsafe {
        let job = HandleOrNull::from_raw_handle(CreateJobObjectW(ptr::null(), ptr::null()));
        let job = OwnedHandle::try_from(job).map_err(|_| io::Error::last_os_error())?;
        match checked(AssignProcessToJobObject(job.as_raw_handle(), child.as_raw_handle())) {
            // A child that has ended already joins no job, and needs none.
            Err(cause) if WaitForSingleObject(child.as_raw_handle(), 0) == WAIT_TIMEOUT => Err(cause),
            _ => Ok(job),
        }
    }
}
