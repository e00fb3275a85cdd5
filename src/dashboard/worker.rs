//! Carries out requests on a thread of its own, so that drawing goes on.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use super::request::Request;
use super::update::{Incoming, Update};
use crate::actions::Context;

/// The thread ends once every request is done and their sender has been dropped.
pub fn start(
    context: Arc<Context>,
    client: Option<String>,
    sender: Sender<Incoming>,
) -> (Sender<Request>, JoinHandle<()>) {
    let (requests, asked) = mpsc::channel::<Request>();
    let thread = thread::spawn(move || {
        let perform = |request: Request| {
            let outcome = request.perform(&context, client.as_deref());
            // Nobody is listening only if the dashboard is ending with an error of its own.
            sender.send(Incoming::Update(Update::Done(request, outcome))).ok();
        };
        thread::scope(|scope| {
            for request in asked {
                if request.is_slow() {
                    scope.spawn(move || perform(request));
                } else {
                    perform(request);
                }
            }
        });
    });
    (requests, thread)
}
