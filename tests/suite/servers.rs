//! States for servers, and functions as states: what the contract files cannot show.

use crate::harness::{Host, Kind, Tree};

fn host_with(files: &[(&str, &str)], options: &[&str]) -> Host {
    Host::with_options(&Tree::new(files), Kind::Plain, options)
}

#[test]
fn module_run_fails_with_its_function_and_refuses_what_it_cannot_do() {
    let host = host_with(
        &[
            ("salt/failing.sls", "a: {module.run: [cmd.run: ['false']]}"),
            ("salt/returner.sls", "test.ping: {module.run: [returner: redis]}"),
            ("salt/misspelt.sls", "test.pign: module.run"),
            ("salt/runas.sls", "test.ping: {module.run: [runas: nobody]}"),
            ("salt/user.sls", "cmd.run: {module.run: [cmd: id -un, cwd: /, runas: nobody]}"),
            ("salt/stray.sls", "test.ping: {module.run: [colour: red]}"),
        ],
        &[],
    );
    let apply = |name| host.call(&["state.apply", name]);
    apply("failing").exits(1).says("cmd.run failed");
    apply("returner").exits(1).says("does not support the argument `returner`");
    apply("misspelt").exits(1).says("did you mean 'test.ping'?");
    apply("runas").exits(1).says("cannot run as another user");
    apply("user").succeeds().says("nobody");
    apply("stray").succeeds().says("`colour` is ignored");
}

#[test]
fn a_web_request_is_repeated_until_its_answer_is_right_and_a_dry_run_sends_none() {
    // The third request is the first to succeed.
    let server = "
from http.server import BaseHTTPRequestHandler, HTTPServer
class Warming(BaseHTTPRequestHandler):
    asked = 0
    def do_GET(self) -> None:
        Warming.asked += 1
        self.send_response(200 if Warming.asked > 2 else 503)
        self.end_headers()
        self.wfile.write(b'all is well (v1.2)')
server = HTTPServer(('127.0.0.1', 8000), Warming)
open('/srv/listening', 'w').close()
server.serve_forever()";
    let host = host_with(&[("server.py", server)], &[]);
    host.sh("python3 /srv/server.py >/srv/log 2>&1 & until [ -e /srv/listening ]; do sleep 0.1; done");
    let ask =
        |state, more: &[&str]| host.call(&[&["state.single", state, "http://127.0.0.1:8000"], more].concat());

    ask("http.query", &["status=200", "test=True"]).succeeds().says("would be made");
    assert_eq!(host.sh("cat /srv/log"), "");
    ask("http.query", &["status=200"]).exits(1).says("the status is 503, not 200");
    ask("http.wait_for_successful_query", &["status=[200, 204]", "request_interval=0"]).succeeds();
    ask("http.query", &["match=(v1.2)"]).succeeds();
    ask("http.query", &[r"match=v\d\.3", "match_type=pcre", "status=200"]).exits(1).says("does not match");
    ask("http.query", &["match=well", "status=20"]).exits(1).says("not 20");
    ask("http.query", &[]).exits(1).says("give `match` or `status`");
    ask("http.wait_for_successful_query", &["status=404", "wait_for=0"]).exits(1).says("after 0 seconds");
}
