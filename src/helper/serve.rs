//! The request loop: a thread for each request, so that calls are answered while a walk waits.

use std::io::{Read, Write};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Weak};
use std::thread;

use super::controller::Controller;
use super::host::Host;
use super::{request, self_undo};
use crate::error::OrFail;
use crate::protocol::{Contact, FrameReader, HEARTBEAT, News, Request, ToController, ToHelper};
use crate::python;
use crate::system::places::Places;

const REQUEST_STACK_BYTES: usize = 8 << 20;

#[derive(PartialEq)]
pub(crate) enum Link {
    Network,
    /// The controller is this very process, so it cannot be cut off.
    #[cfg(feature = "controller")]
    Pipe,
}

/// Serves one controller until its input ends.
pub(crate) fn serve(input: Box<dyn Read + Send>, output: Box<dyn Write + Send>, places: Places, link: Link) {
    let (contact, input) = Contact::through(input);
    let contact = (link == Link::Network).then_some(contact);
    let (controller, places) = (Arc::new(Controller::new(output, contact)), Arc::new(places));
    let (_until_return, ended) = channel::<()>();
    let beating = Arc::clone(&controller);
    let _ = thread::Builder::new().spawn(move || {
        while ended.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout)
            && beating.send(&ToController::Alive).is_ok()
        {}
    });
    let (host, grains) = Host::discover(Arc::clone(&places));
    if controller.send(&ToController::Grains(grains)).is_err() {
        return;
    }
    let mut host = Arc::new(host);

    let (mut is_resting, mut watched) = (false, Weak::new());
    let mut walks = Vec::<thread::JoinHandle<()>>::new();
    let mut frames = FrameReader::new(input, u64::MAX);
    while let Ok(message) = frames.read() {
        match message {
            ToHelper::Rest => {
                host.request_stop();
                for walk in walks.drain(..) {
                    let _ = walk.join();
                }
                host.release_lock();
                python::end_interpreter();
                (host, is_resting) = (Arc::new(Host::blank(Arc::clone(&places))), true);
            }
            ToHelper::Introduce(identity) if is_resting => {
                let (next, grains) = Host::discover(Arc::clone(&places));
                next.introduce(identity);
                (host, is_resting) = (Arc::new(next), false);
                // If this is lost, so is the input.
                let _ = controller.send(&ToController::Grains(grains));
            }
            ToHelper::Introduce(identity) => host.introduce(identity),
            ToHelper::Answer(question, answer) => controller.deliver(question, answer),
            ToHelper::Alive => {}
            ToHelper::Stop => host.request_stop(),
            ToHelper::Unlock => host.release_lock(),
            ToHelper::Request(id, Request::Begin(identity)) => {
                let (next, grains) = Host::discover(Arc::clone(&places));
                next.introduce(identity);
                std::mem::replace(&mut host, Arc::new(next)).release_lock();
                controller.tell(id, grains.map_or_else(News::Failed, News::Began));
            }
            ToHelper::Request(id, request) => {
                let changes_host = matches!(request, Request::Walk(_) | Request::Rollback(_));
                if changes_host && link == Link::Network && watched.as_ptr() != Arc::as_ptr(&host) {
                    watched = Arc::downgrade(&host);
                    let shared = (watched.clone(), Arc::clone(&controller));
                    let _ = thread::Builder::new()
                        .stack_size(REQUEST_STACK_BYTES)
                        .spawn(move || self_undo::keep_watch(&shared.0, &shared.1));
                }
                let shared = (Arc::clone(&host), Arc::clone(&controller));
                let spawned = thread::Builder::new()
                    .stack_size(REQUEST_STACK_BYTES)
                    .spawn(move || request::handle(&shared.0, &shared.1, id, request));
                match spawned.or_fail(|| "cannot start a thread on the host") {
                    Ok(thread) if changes_host => walks.push(thread),
                    Ok(_) => {}
                    Err(error) => controller.tell(id, News::Failed(error)),
                }
            }
        }
    }

    // The controller is gone. A state that has begun is left to end, since half a change is the worst outcome.
    host.request_stop();
    controller.hang_up();
    for walk in walks {
        let _ = walk.join();
    }
    // No login has confirmed the run. The watch ends this process when one does, or when it has undone the run.
    while host.arm.is_set() {
        thread::sleep(HEARTBEAT);
    }
    host.release_lock();
}
